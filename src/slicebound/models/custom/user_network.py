"""An ensemble of a module that may do anything: together under vmap, or else one at a time."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from slicebound.errors import RAN_ON_CPU, InputError, JobWarning, SliceboundError
from slicebound.models.agreement import Reference
from slicebound.models.network import Backward, CannotBatchError, Network, Objective, trainable
from slicebound.models.placement import gathering, use_full_precision
from slicebound.models.randomness import seeded
from slicebound.records import Array
from slicebound.usercode import functions


class UserNetwork(Network):
    """One at a time, each member is a plain module of its own, with its weights copied in."""

    score_together = Network.score
    backward_together = Network.backward

    def __init__(
        self,
        factory: Callable[[], nn.Module],
        input_shape: tuple[int, ...],
        output_size: int,
        one_at_a_time: bool,
    ) -> None:
        super().__init__(factory, input_shape)
        self.output_size = output_size
        self.one_at_a_time, self.may_fall_back = one_at_a_time, not one_at_a_time
        self._precisions = {
            name: value.dtype
            for name, value in trainable(self.template).items()
            if value.dtype != torch.float32
        }
        self._fixed: tuple[torch.Tensor, torch.Tensor] | None = None

    def fix(self, rows: list[tuple[nn.Parameter, int]]) -> None:
        """Hold these rows of the template's parameters as they are, whatever the weights say."""
        mask = torch.zeros(self.size, dtype=torch.bool)
        parameters, views = trainable(self.template), super().unflatten(mask)
        names = {id(value): name for name, value in parameters.items()}
        for parameter, row in rows:
            views[names[id(parameter)]][row] = True
        if rows:
            values = torch.cat([value.detach().flatten() for value in parameters.values()])
            self._fixed = mask, values

    def move(self, device: str, x: Array) -> str:
        use_full_precision()
        weights = self.initial_weights(np.random.default_rng(0))
        # Unlike the initialization, these would show a layer that kept a copy of its weights.
        weights *= np.random.default_rng(1).uniform(0.5, 1.5, self.size).astype(np.float32)
        with self.running(), seeded(0, torch.device(device)):
            on_cpu = Reference(lambda own, x: self.plain(self.module(own), x), weights, x)
            try:
                fault = self._fault_on(torch.device(device), on_cpu)
            except Exception as error:
                fault = f"fails on the GPU ({briefly(error.__cause__ or error)})"
        if not fault:
            return super().move(device, x)
        warnings.warn(f"{RAN_ON_CPU}, since the model {fault}.", JobWarning, stacklevel=2)
        return "cpu"

    def _fault_on(self, device: torch.device, on_cpu: Reference) -> str:
        """One member alone, which is what is left if vmap fails there."""
        weights, x = torch.tensor(on_cpu.weights).to(device), self.inputs(on_cpu.x).to(device)
        self.backward_alone(weights)(weights[None], x[None], torch.sum)
        with torch.no_grad():
            same = on_cpu.matches(self._score_alone(weights, x).float().cpu().numpy())
        return "" if same else "has other outputs on the GPU"

    def unflatten(self, weights: torch.Tensor) -> dict[str, torch.Tensor]:
        views = super().unflatten(weights)
        return views | {name: views[name].to(dtype) for name, dtype in self._precisions.items()}

    def load(self, module: nn.Module, weights: torch.Tensor) -> None:
        super().load(module, self._in_use(weights))

    def plain(self, module: nn.Module, x: Array) -> Array:
        with torch.no_grad():
            return call(module, self.inputs(x)).detach().float().numpy()

    def forward(
        self,
        module: nn.Module,
        weights: torch.Tensor,
        x: torch.Tensor,
        randomness: str = "different",
    ) -> torch.Tensor:
        rows = x.shape[1]
        # vmap cannot batch the other kernels of attention, and would loop over the members.
        with sdpa_kernel(SDPBackend.MATH), gathering(x.device):
            outputs = super().forward(module, self._in_use(weights), _never_one(x, 1), randomness)
        return outputs[:, :rows].to(x.device)

    def score(self, weights: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        if not self.one_at_a_time:
            try:
                return self.score_together(weights, x)
            except Exception as error:
                self._fall_back(error)
        with self.running(), torch.no_grad():
            members = zip(weights, x, strict=True)
            return torch.stack([self._score_alone(own, inputs) for own, inputs in members])

    def _score_alone(self, weights: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        module = self.for_training(weights)
        self.load(module, weights)
        module.eval()
        return _call_member(module, weights, x, self.output_size).detach()

    def backward(self, like: torch.Tensor, randomness: str = "different") -> Backward:
        if self.one_at_a_time:
            return self.backward_alone(like)
        together = self.backward_together(like, randomness)

        def gradient(weights: torch.Tensor, x: torch.Tensor, objective: Objective) -> torch.Tensor:
            try:
                return together(weights, x, objective)
            except Exception as error:
                self._fall_back(error)
                raise CannotBatchError from error

        return gradient

    def backward_alone(self, like: torch.Tensor) -> Backward:
        modules: list[nn.Module] = []

        def gradient(weights: torch.Tensor, x: torch.Tensor, objective: Objective) -> torch.Tensor:
            modules.extend(self.for_training(like) for _ in weights[len(modules) :])
            outputs = []
            for module, own, inputs in zip(modules, weights, x, strict=True):
                self.load(module, own)
                module.zero_grad()
                outputs.append(_call_member(module, own, inputs, self.output_size))
            loss = objective(torch.stack(outputs))
            if loss.requires_grad:
                with failing(x[0]):
                    loss.backward()
            return torch.stack([self._gradient_of(module, weights[0]) for module in modules])

        return gradient

    def _gradient_of(self, module: nn.Module, like: torch.Tensor) -> torch.Tensor:
        flat, parameters = like.new_zeros(self.size), dict(module.named_parameters())
        for name, view in super().unflatten(flat).items():
            if (gradient := parameters[name].grad) is not None:
                view.copy_(gradient.to_dense())
        return flat if self._fixed is None else flat.masked_fill_(self._fixed[0].to(flat.device), 0)

    def _in_use(self, weights: torch.Tensor) -> torch.Tensor:
        """A copy, which the module is free to change in place, with the fixed rows put back."""
        if self._fixed is None:
            return weights.clone()
        mask, values = (part.to(weights.device) for part in self._fixed)
        self._fixed = mask, values
        return torch.where(mask, values.to(weights), weights)

    def _fall_back(self, error: Exception) -> None:
        self.one_at_a_time, self.may_fall_back = True, False
        warnings.warn(
            "The model's members ran one at a time in a job, which is slower than planned, "
            f"because torch.func.vmap failed on them ({briefly(error)}).",
            JobWarning,
            stacklevel=2,
        )


def call(module: nn.Module, x: torch.Tensor) -> torch.Tensor:
    """The module's outputs for a batch (m, ...), which is left as it was."""
    with failing(x), gathering(x.device):
        outputs = module(_never_one(x, 0).clone())[: len(x)]
    return outputs.to(x.device) if torch.is_tensor(outputs) else outputs


@contextmanager
def failing(x: torch.Tensor) -> Iterator[None]:
    """Report an error in the user's module as theirs."""
    try:
        yield
    except SliceboundError:
        raise
    except Exception as error:
        hint = ""
        if "device-side assert" in str(error):
            hint = ". A GPU reports an index out of range that way; device: cpu shows which."
        elif "indices" in str(error) and x.is_floating_point():
            hint = ". For inputs that are whole numbers, set data.tokens: true."
        elif isinstance(error, IndexError) and not x.is_floating_point():
            hint = f". Its tokens run from {int(x.min())} to {int(x.max())}."
        raise InputError(
            f"The model fails on a batch of shape {tuple(x.shape)}"
            f"{functions.last_own_line(error)}: {functions.describe(error)}{hint}"
        ) from error


def briefly(error: BaseException) -> str:
    """torch's messages about vmap go on with advice for its own developers."""
    return functions.describe(error).partition("\n")[0].partition(". ")[0].rstrip(".")[:160]


def _call_member(
    module: nn.Module, weights: torch.Tensor, x: torch.Tensor, outputs: int
) -> torch.Tensor:
    """A diverged run is kept, though code such as `int(x.item())` cannot run on it."""
    try:
        return call(module, x)
    except InputError:
        if weights.isfinite().all():
            raise
        return weights.new_full((len(x), outputs), torch.nan)


def _never_one(x: torch.Tensor, axis: int) -> torch.Tensor:
    """A batch of one point is doubled, since `squeeze()` would take its axis away."""
    return torch.cat([x, x], axis) if x.shape[axis] == 1 else x
