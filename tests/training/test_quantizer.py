from itertools import product

import numpy as np
import pytest
import torch

from slicebound.training.quantizer import RANGES, Grid, Quantizer


def test_cells_and_centers():
    grid = Quantizer(levels=4, range=2)
    weights = np.array([-np.inf, -2, -1.01, -0.2, 0, 1.7, 2, 50, np.nan])
    assert grid.symbols(weights).tolist() == [0, 0, 0, 1, 2, 3, 3, 3, 2]
    assert grid.decode(np.arange(4)).tolist() == [-1.5, -0.5, 0.5, 1.5]


def test_snapping_a_tensor_agrees_and_moves_at_most_half_a_step():
    grid, weights = Quantizer(11, 0.7), np.random.default_rng(0).uniform(-0.7, 0.7, 1000)
    snapped = grid.snap(torch.tensor(weights)).numpy()
    np.testing.assert_allclose(snapped, grid.decode(grid.symbols(weights)))
    assert np.abs(snapped - weights).max() <= 0.7 / 11
    assert (grid.symbols(snapped.astype(np.float32)) == grid.symbols(weights)).all()


def test_the_list_of_ranges_is_the_one_that_stored_certificates_paid_for():
    assert [*RANGES] == [
        quarters / 4 * 2.0**power for power in range(-12, 20) for quarters in (4, 5, 6, 7)
    ]


@pytest.mark.parametrize("named", [2.0, "auto"])
def test_all_codewords_have_a_kraft_sum_of_one(named):
    words = np.array([*product(range(3), repeat=4)])
    each_range = np.exp(-Grid(3, named).code_length(words)).sum()
    assert each_range * (len(RANGES) if named == "auto" else 1) == pytest.approx(1, rel=1e-12)


@pytest.mark.parametrize("levels", [2, 3, 8, 33])
def test_each_run_gets_the_listed_range_that_rounds_it_best(levels):
    weights = np.random.default_rng(0).standard_t(5, (5, 40)) * np.logspace(-2, 3, 5)[:, None]
    grid = Grid(levels, "auto")
    centers = np.outer(RANGES, np.linspace(-1, 1, 2 * levels + 1)[1::2])
    errors = ((weights[..., None, None] - centers) ** 2).min(axis=-1).sum(axis=1)
    best = np.array(RANGES)[errors.argmin(axis=1)].tolist()
    assert grid.quantizer(weights).range[:, 0].tolist() == best
    assert [grid.quantizer(run).range.item() for run in weights] == best
    assert grid.quantizer(torch.tensor(weights).float(), torch).range[:, 0].tolist() == best
    rounded = grid.rounded(weights)
    np.testing.assert_allclose(((rounded - weights) ** 2).sum(axis=1), errors.min(axis=1))


@pytest.mark.parametrize("levels", [2, 7, 16, 255])
def test_weights_that_were_trained_onto_a_listed_grid_stay_there(levels):
    """Even if only the middle cells are used, so that the largest weight hides the range."""
    rng = np.random.default_rng(0)
    symbols = (levels // 2 + rng.integers(-1, 2, (len(RANGES), 12))).clip(0, levels - 1)
    stored = Quantizer(levels, np.array(RANGES)[:, None]).decode(symbols).astype(np.float32)
    np.testing.assert_allclose(Grid(levels, "auto").rounded(stored), stored, rtol=1e-6)


def test_a_run_that_diverged_still_gets_a_codeword():
    weights = np.float32([[np.nan, 1, -1], [np.inf, -np.inf, 3e38], [0, 0, 0]])
    quantizer = Grid(3, "auto").quantizer(weights)
    assert quantizer.range[:, 0].tolist() == [1.5, RANGES[-1], RANGES[0]]
    assert quantizer.symbols(weights).tolist() == [[1, 2, 0], [2, 0, 2], [1, 1, 1]]
