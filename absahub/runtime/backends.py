"""What runs a model's encoder at prediction. A new back end is one more entry in `BACKENDS`."""

from collections.abc import Callable
from dataclasses import dataclass

from absahub.errors import AbsahubError
from absahub.modeling.base import AbsaModel
from absahub.runtime.devices import CPU, Device, choose_device, is_automatic
from absahub.runtime.int8 import use_int8


@dataclass(frozen=True)
class Backend:
    name: str
    install: Callable[[AbsaModel], None]  # changes the encoder of a model that is on its device
    cpu_only: bool = False

    def device(self, asked: Device) -> Device:
        """The device to ask for, which stays automatic where any will do."""
        if not self.cpu_only:
            return asked
        if not is_automatic(asked) and (device := choose_device(asked)) != CPU:
            raise AbsahubError(
                f"{self.name} runs only on a CPU, but the device is {device}. Leave one out."
            )
        return CPU


BACKENDS = {
    backend.name: backend
    for backend in (Backend("torch", lambda model: None), Backend("int8", use_int8, cpu_only=True))
}


def choose_backend(*, int8: bool) -> Backend:
    return BACKENDS["int8" if int8 else "torch"]
