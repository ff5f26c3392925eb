"""Train posteriors that are diagonal in the principal axes, and make each run's one draw.

A classifier minimizes a smooth stand-in for its error p, plus `kl_weight`·r·KL/n. With B the
certificate, r = 1/log[B(1 − p)/(p(1 − B))] is the ratio of B's slopes in KL/n and in p, so the
steps descend B itself. Under Q each logit is Gaussian, so logits are drawn instead of weights.
A regression minimizes half its expected squared error, plus `kl_weight`·KL/n.
"""

import math
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor

from slicebound.models.posterior import Posterior, final_noise
from slicebound.records import Array, Points, Progress
from slicebound.seeding import Streams
from slicebound.training.learners.posterior.terms import PosteriorTerms, drawn
from slicebound.training.learners.principal.axes import Axes, OfInputs, OfSlice, completed, taken
from slicebound.training.recipe import Recipe
from slicebound.training.task import Task, Trained

NUMBERS_IN_A_CHUNK = 2**22
# The first steps take the cross-entropy, at this weight: it is convex, and the error is not.
CONVEX_SHARE, CONVEX_WEIGHT = 0.25, 0.15
# The later ones take 1 − softmax(SHARPNESS·logits)[y], with logits in their standard deviations.
SHARPNESS = 3.0
# After this share of the epochs, each class gets axes of its own.
TURNING_SHARE = 0.4
# The step for a log standard deviation, as a share of that for a mean.
SPREAD_STEP = 0.15
# r is found again after this many steps, and kept within these limits.
RATIO_STEPS, RATIO_LIMITS = 10, (0.1, 3.0)
NEWTON_STEPS = 16
# Stands for log(2√n·G/δ), so that changing `certificate` retrains nothing.
OTHER_NATS = 15


def learn_principal(task: Task, recipe: Recipe, terms: PosteriorTerms) -> Trained:
    """For a model whose weights are those of one linear layer, and then its biases."""
    (runs, n), d = task.samples.shape, task.subspace.d
    noise = final_noise(task.generators, d)
    width = task.samples.pool_x[0].size + 1
    # By default, inputs near 1 get outputs near 1 under the prior.
    scale = terms.prior_scale or 1 / math.sqrt(width)
    sliced = task.subspace.kind != "identity"
    size = max(1, NUMBERS_IN_A_CHUNK // (n * task.model.size + max(width, d * sliced) ** 2))
    parts = []
    for start in range(0, runs, size):
        chunk, count = slice(start, start + size), min(size, runs - start)
        fit = _Fit(task, task.samples[chunk], scale, terms.kl_weight or 1)
        fit.run(
            recipe,
            task.generators[chunk],
            lambda share, start=start, count=count: task.progress((start + share * count) / runs),  # type: ignore[misc]
        )
        parts.append(fit.posterior(noise[chunk]).arrays())
    return drawn(
        Posterior(**{key: np.concatenate([one[key] for one in parts]) for key in parts[0]})
    )


class _Fit:
    """A chunk of runs, in units of the prior's s. Each sees its own sample alone."""

    def __init__(self, task: Task, samples: Points, scale: float, kl_weight: float) -> None:
        self.n, self.scale, self.kl_weight = samples.shape[1], scale, kl_weight
        self.rng = cast(Streams, task.shared).one("posterior")
        self.y = torch.as_tensor(samples.y, device=task.device)
        self.classifies = not self.y.is_floating_point()
        origin = task.subspace.weights(np.zeros((len(self.y), task.subspace.d), np.float32))
        # What the model outputs at w′ = 0, which an offset or a fixed term makes other than 0.
        fixed = task.model.outputs(origin, samples).transpose(1, 2, 0) / scale
        self.fixed = torch.as_tensor(fixed, device=task.device).contiguous()
        x = torch.as_tensor(samples.x, device=task.device).float().flatten(2)
        x, outputs = torch.nn.functional.pad(x, (0, 1), value=1), fixed.shape[2]
        self.axes: Axes = (
            OfInputs(x, outputs)
            if task.subspace.kind == "identity"
            else OfSlice(x, outputs, task.subspace)
        )
        # Q starts narrow along the strongest axes, and a mean's steps are as narrow.
        moments = self.axes.moments
        knee = moments[:, min(moments.shape[1] - 1, math.isqrt(self.n) // 5), None]
        self.units = (1 + moments / knee.clamp(min=1e-6 * moments[:, :1])).rsqrt()[..., None]
        self.log_spreads = self.units.log().repeat(1, 1, self.axes.blocks).requires_grad_()
        self.means = torch.zeros_like(self.log_spreads, requires_grad=True)
        self.error = torch.full((len(self.y),), 0.5, device=task.device)
        self.ratio = torch.ones_like(self.error)

    def law(self) -> tuple[Tensor, Tensor]:
        """The means and the standard deviations, (runs, learned axes, blocks)."""
        return self.means * self.units, self.log_spreads.exp()

    @torch.no_grad()
    def posterior(self, noise: Array) -> Posterior:
        mean, factor = completed(self.axes, *self.law())
        turns = None if self.axes.turns is None else self.axes.turns.cpu().numpy()
        prior, axes = np.full(len(noise), self.scale), self.axes.axes.cpu().numpy()
        return Posterior(self.scale * mean, self.scale * factor, noise, prior, axes, turns)

    def run(
        self, recipe: Recipe, generators: Sequence[np.random.Generator], progress: Progress
    ) -> None:
        groups = [{"params": [self.means]}, {"params": [self.log_spreads]}]
        optimizer = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)
        batches = math.ceil(self.n / recipe.batch_size)
        for step, rows in enumerate(self._batches(recipe.epochs, batches, generators)):
            share = step / (recipe.epochs * batches)
            for group, size in zip(optimizer.param_groups, (1, SPREAD_STEP), strict=True):
                group["lr"] = size * recipe.rate(share) / 2
            if step == int(TURNING_SHARE * recipe.epochs) * batches and self.classifies:
                self._turn()
            means, spreads = self.law()
            variances = spreads.square()
            kl = (means.square() + variances - 1 - 2 * self.log_spreads).sum(dim=(1, 2)) / 2
            mean, variance = self.axes.outputs(rows, means, variances)
            mean, y = mean + taken(self.fixed, rows), taken(self.y, rows)
            if not self.classifies:
                squares = (mean[..., 0] - y / self.scale).square() + variance[..., 0]
                loss = self.scale**2 / 2 * squares.mean(dim=1)
            else:
                loss = self._surrogate(mean, variance.sqrt(), y, share < CONVEX_SHARE)
                if step % RATIO_STEPS == 0:
                    ratio = slope_ratio(self.error.cpu().numpy(), kl.detach().cpu().numpy(), self.n)
                    self.ratio = torch.as_tensor(ratio).to(kl)
            optimizer.zero_grad()
            (loss + self.kl_weight * self.ratio * kl / self.n).sum().backward()
            optimizer.step()
            # Finding the axes came first, and would make an early forecast far too long.
            if share > 0.05:
                progress(share)

    @torch.no_grad()
    def _turn(self) -> None:
        """A class is in doubt at a row by p(1 − p), with p the softmax of the scaled logits."""
        (means, spreads), rows = self.law(), torch.arange(self.n, device=self.y.device)
        mean, variance = self.axes.outputs(rows.expand_as(self.y), means, spreads.square())
        chances = ((mean + self.fixed) / variance.sqrt().mean(dim=2, keepdim=True)).softmax(dim=2)
        self.axes.turn(chances * (1 - chances))

    def _batches(
        self, epochs: int, batches: int, generators: Sequence[np.random.Generator]
    ) -> Iterator[Tensor]:
        for _ in range(epochs):
            order = np.stack([rng.permutation(self.n) for rng in generators])
            yield from torch.as_tensor(order, device=self.y.device).tensor_split(batches, dim=1)

    def _surrogate(self, mean: Tensor, spread: Tensor, y: Tensor, convex: bool) -> Tensor:
        """Each run's loss at a pair of opposite draws. An error ignores the logits' scale."""
        noise = torch.as_tensor(self.rng.standard_normal(mean.shape[1:], np.float32)).to(mean)
        logits = torch.stack([mean + spread * noise, mean - spread * noise])
        # With the classes before the points, torch reduces over them several times as fast.
        logits = (logits / spread.mean(dim=2, keepdim=True)).mT.contiguous()
        scores = (logits if convex else SHARPNESS * logits).log_softmax(dim=2)
        own = scores.gather(2, y[:, None].expand(2, -1, -1, -1))[:, :, 0]
        wrong = own < scores.detach().amax(dim=2)
        self.error = self.error.lerp(wrong.float().mean(dim=(0, 2)), 0.1)
        return (-CONVEX_WEIGHT * own if convex else 1 - own.exp()).mean(dim=(0, 2))


def slope_ratio(error: Array, kl: Array, n: int) -> Array:
    """r = (∂B/∂(KL/n))/(∂B/∂p), for B = kl⁻¹(p, KL/n).

    B only steers here, so Newton's method stands in for the slower and safer `bounds.kl_inverse`.
    kl(p‖B) is convex in t = −log(1 − B), and the start lies above the root.
    """
    p = error.astype(np.float64).clip(0.5 / n, 1 - 0.5 / n)
    budget = (np.nan_to_num(kl).clip(0).astype(np.float64) + OTHER_NATS) / n
    level = budget - p * np.log(p) - (1 - p) * np.log1p(-p)
    t = level / (1 - p)
    for _ in range(NEWTON_STEPS):
        bound = -np.expm1(-t)
        t = t - ((1 - p) * t - p * np.log(bound) - level) / (1 - p / bound)
    return (1 / (t + np.log(-np.expm1(-t) * (1 - p) / p))).clip(*RATIO_LIMITS)
