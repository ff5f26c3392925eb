"""The user's own torch module. `examination` tries it once, before any job starts."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import torch
from torch import nn

from slicebound.errors import InputError
from slicebound.kernels.stack.layers import Stack
from slicebound.models.custom import frozen, preparation, state
from slicebound.models.custom.user_network import UserNetwork, failing
from slicebound.models.network import stand_in, trainable
from slicebound.models.placement import CPU, moved
from slicebound.models.randomness import seeded, seeded_torch
from slicebound.models.recognition import recognize
from slicebound.records import Array, Arrays, Settings
from slicebound.usercode import functions

STAND_IN_ROWS = 6


@dataclass(frozen=True)
class Blueprint:
    """All that decides the module, in any process.

    Attributes:
        factory: `file.py:function`. It may name `input_shape` and `classes` among its arguments.
        conventions: 1 rebuilds the ensembles whose recipes name none. Their modules were copies of
            one build, with only torch's stream seeded, and their padding rows moved like any other.
    """

    input_shape: tuple[int, ...]
    classes: int
    factory: str
    tokens: bool = False
    conventions: int = 1
    arguments: Settings | None = None


class CustomNetwork(UserNetwork):
    """Builds the modules of a `UserNetwork` from the user's factory."""

    def __init__(self, blueprint: Blueprint, one_at_a_time: bool = False) -> None:
        self.blueprint, self.tokens = blueprint, blueprint.tokens
        self.function = functions.load_function(blueprint.factory, blueprint.arguments)
        with seeded(0) if blueprint.conventions > 1 else seeded_torch(0):
            # It is never changed or called, since the factory may hand out its layers again.
            self.original = self._call_factory()
            self._original_stream = torch.get_rng_state()
        super().__init__(self._initialized, blueprint.input_shape, blueprint.classes, one_at_a_time)
        if self.size == 0:
            raise InputError(f"{blueprint.factory} returned a module with no trainable parameters.")
        if blueprint.conventions > 1:
            self.fix(preparation.padding_rows(self.template))

    def fresh(self) -> nn.Module:
        """A new build where possible: a copy's closures would still refer to the original."""
        with seeded(0):
            if self._rebuilds:
                return self._initialized()
            torch.set_rng_state(self._original_stream)
            return self._prepared(self._copy(self.original))

    def frozen(self) -> Arrays:
        return frozen.packed(frozen.of_model(self.for_training()))

    def certified_outputs(self, weights: Array, x: Array) -> Array:
        """In the module's own precision, since its code may work in no other."""
        with self.running():
            return self._evenly(partial(self.plain, self.module(weights)), x).astype(float)

    @cached_property
    def stack(self) -> Stack | None:
        if self.tokens or self.one_at_a_time:
            return None
        scope = self.function.scope
        ours = scope.before_forward, scope.after_forward, _as_column
        stack = recognize(self.template, self.input_shape, ours)
        return stack if stack and stack.outputs == self.output_size else None

    def for_reading(self) -> nn.Module:
        """Every run needs one, and only lazy layers change their values on being prepared."""
        built = self._call_factory()
        return self._own(built) if any(map(nn.parameter.is_lazy, built.parameters())) else built

    def running(self) -> AbstractContextManager[None]:
        return self.function.scope

    @cached_property
    def _rebuilds(self) -> bool:
        """Not so if the factory draws from a generator of its file, which moves on each time."""
        if self.blueprint.conventions == 1:
            return False
        with seeded(0):
            again = self._call_factory()
        return state.snapshot(again) == state.snapshot(self.original)

    @cached_property
    def _needs_its_precision(self) -> bool:
        """Whether it fails in float32, as when it casts its input to double."""
        with seeded(0), torch.no_grad():
            trial = self._copy(self.original).float()
            trial.eval()
            try:
                with self.function.scope:
                    trial(self._stand_in())
            except Exception:
                return True
        return False

    def _initialized(self) -> nn.Module:
        """A module whose initialization comes from the streams as they stand."""
        return self._own(self._call_factory())

    def _own(self, built: nn.Module) -> nn.Module:
        """Prepared, and sharing nothing with the original."""
        kept = {id(part) for part in _parts(self.original)}
        shared = any(id(part) in kept for part in _parts(built))
        return self._prepared(self._copy(built) if shared else built)

    def _call_factory(self) -> nn.Module:
        shape, classes = self.blueprint.input_shape, self.blueprint.classes
        built = functions.call(self.function, input_shape=shape, classes=classes)
        if not isinstance(built, nn.Module):
            raise InputError(
                f"{self.blueprint.factory} returned {type(built).__name__}, not a torch.nn.Module."
            )
        for name, value in trainable(built).items():
            if value.is_complex():
                raise InputError(
                    f"The parameter {name!r} is complex, and the weights are real. Store it as "
                    "pairs of real numbers, and use torch.view_as_complex in forward."
                )
        # Code that was written for a GPU often puts itself there.
        return moved(built, CPU)

    def _copy(self, module: nn.Module) -> nn.Module:
        try:
            with self.function.scope:
                return preparation.duplicate(module)
        except Exception as error:
            raise InputError(
                "The model cannot be copied, and its factory does not build it anew and alike on "
                f"every call: {functions.describe(error)}"
            ) from error

    def _prepared(self, module: nn.Module) -> nn.Module:
        # TorchScript takes no hooks, and imports nothing.
        takes_hooks = not isinstance(module, torch.jit.ScriptModule)
        if takes_hooks:
            self.function.scope.confine(module)
        if takes_hooks and self.blueprint.classes == 1:
            module.register_forward_hook(_as_column)
        preparation.avoid_fused_attention(module)
        preparation.guard_embeddings(module)
        if self.blueprint.conventions > 1:
            preparation.hold_frozen_statistics(module)
        unusual = preparation.precisions(module) - {torch.float32}
        if unusual and not self._needs_its_precision:
            module.float()
        if unusual and takes_hooks:
            preparation.cast_inputs(module)
        if any(map(nn.parameter.is_lazy, preparation.tensors(module))):
            with failing(x := self._stand_in()), torch.no_grad():
                module(x)
        return module

    def _stand_in(self) -> torch.Tensor:
        return stand_in(STAND_IN_ROWS, self.blueprint.input_shape, self.tokens)


def build(
    input_shape: tuple[int, ...], classes: int, one_at_a_time: bool = False, **fields: Any
) -> CustomNetwork:
    return CustomNetwork(Blueprint(tuple(input_shape), classes, **fields), one_at_a_time)


def _as_column(_: nn.Module, __: object, output: object) -> object:
    """A regression module may return one number for each point as (batch,) or as (batch, 1)."""
    return output[:, None] if isinstance(output, torch.Tensor) and output.ndim == 1 else output


def _parts(module: nn.Module) -> list[object]:
    return [*module.modules(), *preparation.tensors(module)]
