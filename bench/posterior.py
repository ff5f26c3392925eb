"""The posterior learner beside the same objective under torch.func.vmap, on one core in fp32."""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np
import torch
import workloads
from compare import PAPER_D, show
from threadpoolctl import threadpool_limits
from timing import interleaved
from torch.func import functional_call, grad, vmap
from torch.nn.functional import cross_entropy
from user_models import iris_network

from slicebound.training.learners.posterior.descent import learn_posterior
from slicebound.training.learners.posterior.learner import PosteriorTerms
from slicebound.training.recipe import Recipe

MEMBERS, STEPS, PRIOR_SCALE = 50, 20, 4.0


def train_with_vmap(
    theta: torch.Tensor, offset: torch.Tensor, x: torch.Tensor, y: torch.Tensor
) -> None:
    """Adam on m and L, with full batches and a pair m ± Lε in each step, as slicebound has."""
    network, d = iris_network(), theta.shape[1]
    shapes = {name: value.shape for name, value in network.named_parameters()}

    def fit(coordinates: torch.Tensor, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        pieces = (offset + theta @ coordinates).split([shape.numel() for shape in shapes.values()])
        named = {
            name: p.view(shape) for (name, shape), p in zip(shapes.items(), pieces, strict=True)
        }
        return cross_entropy(functional_call(network, named, (x,)), y)

    def objective(
        mean: torch.Tensor, raw: torch.Tensor, x: torch.Tensor, y: torch.Tensor, noise: torch.Tensor
    ) -> torch.Tensor:
        factor = raw.tril(-1) + raw.diagonal().exp().diag_embed()
        divergence = (factor.square().sum() + mean.square().sum()) / 2 - raw.diagonal().sum()
        shift = factor @ noise
        fits = (fit(PRIOR_SCALE * point, x, y) for point in (mean + shift, mean - shift))
        return sum(fits) / 2 + divergence / len(y)

    mean, raw = torch.zeros(len(y), d), -2 * torch.eye(d).repeat(len(y), 1, 1)
    optimizer = torch.optim.Adam([mean, raw], lr=0.05)
    gradients = vmap(grad(objective, argnums=(0, 1)), in_dims=(0, 0, 0, 0, None))
    for _ in range(STEPS):
        mean.grad, raw.grad = gradients(mean, raw, x, y, torch.randn(d))
        optimizer.step()


def training(d: int, rounds: int) -> dict[str, float]:
    """Seconds for one step of one member of the Iris network, with a full covariance."""
    task = workloads.iris_task(d, MEMBERS)
    offset = task.model.initial_weights(np.random.default_rng(0))
    task = replace(task, subspace=replace(task.subspace, offset=offset))
    theta = torch.tensor(task.subspace.factors["theta"])
    x, y = torch.tensor(task.samples.x).float(), torch.tensor(task.samples.y).long()
    recipe, terms = Recipe(STEPS, 100, 0.6, schedule="cosine"), PosteriorTerms("full", PRIOR_SCALE)
    rivals = {
        "slicebound": partial(learn_posterior, task, recipe, terms),
        "vmap": partial(train_with_vmap, theta, torch.tensor(offset), x, y),
    }
    return {name: took / (MEMBERS * STEPS) for name, took in interleaved(rivals, rounds).items()}


def main(rounds: int) -> None:
    results = []
    for d in PAPER_D:
        results.append(training(d, rounds))
        show(f"Posterior steps, d = {d}", results[-1])
    mean = {name: np.mean([one[name] for one in results]) for name in results[0]}
    show("Posterior steps, all six d", mean)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        main(parser.parse_args().rounds)
