"""The user's own encoder."""

import inspect
from typing import Any
from warnings import warn

import numpy as np
import torch

from slicebound.errors import RAN_ON_CPU, InputError, JobWarning
from slicebound.features.pictures import inference
from slicebound.models.custom import frozen
from slicebound.models.placement import gathering, moved
from slicebound.models.randomness import seeded
from slicebound.records import Array, Arrays, Settings
from slicebound.usercode import functions


class Custom:
    """A torch module is given tensors, and any other function arrays. Texts come as a list."""

    batch_rows = 256

    def __init__(self, factory: str, device: str, arguments: Settings | None = None) -> None:
        self.factory, self.device = factory, device
        function = functions.load_function(factory, arguments)
        self.scope = function.scope
        with seeded(0):
            self.encode = (
                function.function
                if _takes_rows(function.function)
                else functions.call(function, device=device)
            )
        if not callable(self.encode):
            raise InputError(
                f"{factory} returned {type(self.encode).__name__}. It must return a torch module "
                "or a function, which turns a batch of rows into their features."
            )
        if isinstance(self.encode, torch.nn.Module):
            with self.scope:
                moved(self.encode, device).eval()

    def __call__(self, batch: Array | list[str]) -> Array:
        try:
            return self._encoded(batch)
        except InputError as error:
            if self.device == "cpu" or not isinstance(self.encode, torch.nn.Module):
                raise
            cause = functions.describe(error.__cause__ or error).partition("\n")[0]
        self.device = "cpu"
        with self.scope:
            moved(self.encode, self.device)
        encoded = self._encoded(batch)
        told = f"{RAN_ON_CPU}, since the encoder fails on the GPU ({cause})."
        warn(told, JobWarning, stacklevel=2)
        return encoded

    def frozen(self) -> Arrays:
        return frozen.packed(frozen.of_encoder(self.encode))

    def _encoded(self, batch: Array | list[str]) -> Array:
        # A copy, since the function may work in place.
        given: Any = batch.copy()
        if isinstance(self.encode, torch.nn.Module) and not isinstance(batch, list):
            given = torch.as_tensor(given, device=self.device)
            given = given.float() if given.is_floating_point() else given
        try:
            with self.scope, inference(self.device), gathering(torch.device(self.device)):
                encoded = self.encode(given)
                if isinstance(encoded, torch.Tensor):
                    encoded = encoded.detach().float().cpu()
                return np.asarray(encoded, np.float32)
        except Exception as error:
            cause = f"{functions.last_own_line(error)}: {functions.describe(error)}"
            raise InputError(f"The encoder of {self.factory} failed{cause}") from error


def _takes_rows(function: Any) -> bool:
    """Whether it needs an argument besides `device`, and so is itself the encoder."""
    return not inspect.isclass(function) and any(
        one.default is one.empty and one.kind <= one.POSITIONAL_OR_KEYWORD and name != "device"
        for name, one in inspect.signature(function).parameters.items()
    )


def build(device: str = "cpu", *, factory: str, arguments: Settings | None = None) -> Custom:
    return Custom(factory, device, arguments)
