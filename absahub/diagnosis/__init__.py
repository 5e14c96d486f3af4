"""Where stored runs go wrong, as `absahub errors` shows it. It loads corpora, but no model."""

from absahub.diagnosis.cases import Diagnosis
from absahub.diagnosis.procedure import diagnose
from absahub.diagnosis.report import print_diagnosis, write_diagnosis

__all__ = ["Diagnosis", "diagnose", "print_diagnosis", "write_diagnosis"]
