"""What `absahub errors` finds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from absahub.diagnosis.cases import Case

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Slice:
    meaning: str
    members: frozenset[int] = field(repr=False)  # indices into the cases
    accuracies: tuple[float, ...]  # one for each run; none if the slice is empty
    p: float | None = None  # that two runs differ here
    p_holm: float | None = None


@dataclass(frozen=True)
class Run:
    name: str  # as it was given
    method: str  # or its --name
    confusion: list[list[int]]  # gold by predicted, over the `labels` of the diagnosis
    kinds: Mapping[str, int]  # empty for the aspect task, whose only error is a wrong label


@dataclass(frozen=True)
class Diagnosis:
    task: str
    dataset: str
    labels: list[str]
    runs: list[Run]
    slices: Mapping[str, Slice]
    notes: list[str]
    cases: list[Case] = field(repr=False)
    texts: list[str] | None = field(repr=False)  # of the test sentences, if they were found
    files_read: list[Path] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Plain values with no corpus text, as in `absahub errors --json`.

        A key is about the first run, and its twin that ends in `_b` about the second.
        """
        content: dict[str, Any] = {"format_version": FORMAT_VERSION, "task": self.task}
        content |= {"dataset": self.dataset, "labels": self.labels}
        for run, suffix in zip(self.runs, ("", "_b"), strict=False):
            own = {"run": run.name, "method": run.method}
            about = own | {"confusion_matrix": run.confusion, "kinds": dict(run.kinds)}
            content |= {key + suffix: value for key, value in about.items()}
        slices = {name: self._slice_dict(part) for name, part in self.slices.items()}
        return content | {"slices": slices, "notes": self.notes}

    def _slice_dict(self, part: Slice) -> dict[str, Any]:
        first, second = (*part.accuracies, None, None)[:2]
        content = {"meaning": part.meaning, "count": len(part.members), "accuracy": first}
        paired = {"accuracy_b": second, "p": part.p, "p_holm": part.p_holm}
        return content | paired if self.runs[1:] else content
