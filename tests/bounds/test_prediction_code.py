"""The reference law is a law, ignores the scored run, and comes near the exact entropy."""

from itertools import product

import numpy as np
import pytest
from scipy.special import entr
from scipy.stats import norm

from slicebound.bounds import prediction_code
from slicebound.bounds.prediction_code import FOLDS, code_lengths, log_reference


def scattered(runs, points, classes, seed=0):
    """The classes and leads of linear classifiers that scatter about one."""
    rng = np.random.default_rng(seed)
    weights = rng.standard_normal((3, classes)) + 0.6 * rng.standard_normal((runs, 3, classes))
    logits = rng.standard_normal((points, 3)) @ weights
    top = np.sort(logits, axis=2)
    return logits.argmax(axis=2), top[..., -1] - top[..., -2]


@pytest.mark.parametrize("runs", [1, 2, 60])
@pytest.mark.parametrize("case", ["plain", "twins", "constant", "diverged", "few_updates"])
def test_the_reference_gives_every_list_some_mass_and_sums_to_one(runs, case, monkeypatch):
    classes, leads = scattered(runs, 5, 3)
    if case == "twins":
        classes[:, 3:], leads[:, 3:] = classes[:, :1], leads[:, :1]
    elif case == "constant":
        classes[:], leads[:] = 1, 1
    elif case == "diverged":
        classes[0], leads[0] = 3, 0
    elif case == "few_updates":
        monkeypatch.setattr(prediction_code, "MOST_UPDATES", 2)
    every = np.array(list(product(range(4), repeat=5)))
    mass = np.exp(log_reference(every, classes, leads, 4))
    assert mass.min() > 0
    assert mass.sum() == pytest.approx(1, abs=1e-10)


def test_a_run_has_no_part_in_the_law_that_codes_it():
    """Whatever run 7 predicts, its lengths are those of one code, by Kraft's equality."""
    classes, leads = scattered(2 * FOLDS, 3, 2)
    rng, total = np.random.default_rng(0), 0
    for own in product(range(3), repeat=3):
        classes[7], leads[7] = own, rng.random(3)
        total += np.exp(-code_lengths(classes, leads, 3)[7])
    assert total == pytest.approx(1, abs=1e-10)


def one_sign_at_a_time(fold, signs):
    """Of one list, with the covariance updated after each near sign."""
    center, covariance = np.zeros(fold.loadings.shape[1]), np.eye(fold.loadings.shape[1])
    total, surprise = 0, prediction_code.SURPRISE
    for point in [*fold.near, *np.setdiff1d(np.arange(len(signs)), fold.near)]:
        gain = covariance @ fold.loadings[point]
        spread = np.sqrt(gain @ fold.loadings[point] + fold.noise[point])
        z = signs[point] * (fold.mean[point] + center @ fold.loadings[point]) / spread
        chance = surprise + (1 - 2 * surprise) * norm.cdf(z)
        total += np.log(chance)
        if point in fold.near:
            pull = norm.pdf(z) / chance
            center = center + signs[point] * pull * gain / spread
            covariance -= np.clip(pull * (pull + z), 0, 1) * np.outer(gain, gain) / spread**2
    return total


def test_folds_side_by_side_and_in_blocks_equal_one_sign_at_a_time():
    """The folds differ in their lists, their rank and their near points."""
    rng = np.random.default_rng(0)
    folds = [
        prediction_code._fitted(
            rng.choice([-1.0, 1.0], (lists, 40)), rng.normal(np.linspace(0, far, 40), 1, (runs, 40))
        )
        for lists, runs, far in ((3, 50, 6), (1, 5, 20), (2, 9, 1))
    ]
    assert len({len(fold.near) for fold in folds}) == 3
    plain = [one_sign_at_a_time(fold, signs) for fold in folds for signs in fold.signs]
    assert prediction_code._log_chances(folds) == pytest.approx(plain, rel=1e-9)


def test_each_run_is_coded_by_the_runs_outside_its_fold():
    classes, leads = scattered(2 * FOLDS + 3, 30, 3)
    lengths, folds = code_lengths(classes, leads, 4), np.arange(len(classes)) % FOLDS
    for run, others in enumerate(folds != folds[:, None]):
        alone = log_reference(classes[[run]], classes[others], leads[others], 4)
        assert lengths[run] == pytest.approx(-alone.item(), rel=1e-9)


def nearest_mean(x, y, samples):
    """Each class's distance from every row to its mean in the sample, shrunk toward 0."""
    chosen = y[samples][..., None] == np.arange(2)
    means = np.einsum("rn,rnc->rc", x[samples], chosen) / (chosen.sum(axis=1) + 0.5)
    logits = -np.abs(x[:, None] - means[:, None] - [0, 0.01])
    return logits.argmax(axis=2), np.abs(logits[..., 0] - logits[..., 1])


def memorized(x, y, samples):
    seen = (samples[:, :, None] == np.arange(len(y))).any(axis=1)
    return np.where(seen, y, 1 - y), np.ones(seen.shape)


@pytest.mark.parametrize("learner", [nearest_mean, memorized])
def test_the_mean_length_is_at_least_the_exact_entropy_and_near_it(learner):
    x, y, n = np.array([-2, -1, -0.3, 0.2, 0.9, 2.1]), np.array([0, 0, 1, 0, 1, 1]), 4
    every = np.array(list(product(range(len(y)), repeat=n)))
    lists, counts = np.unique(learner(x, y, every)[0], axis=0, return_counts=True)
    chances = counts / len(every)
    entropy = entr(chances).sum()

    classes, leads = learner(x, y, np.random.default_rng(0).integers(len(y), size=(500, n)))
    expected = -chances @ log_reference(lists, classes, leads, 3)
    assert entropy <= expected < entropy + 0.4
    lengths = code_lengths(classes, leads, 3)
    assert abs(lengths.mean() - expected) < 4 * lengths.std() / np.sqrt(len(lengths))


def test_points_that_flip_together_are_paid_for_once():
    """One of 41 thresholds decides all 40 points, whose own entropies sum to about 20 nats."""
    margins = np.arange(40) + 0.5 - np.random.default_rng(0).uniform(-0.5, 40.5, (300, 1))
    lengths = code_lengths((margins > 0).astype(int), np.abs(margins) / 10, 3)
    assert lengths.mean() == pytest.approx(np.log(41), abs=0.5)


def test_a_stray_run_pays_little_more_than_for_naming_every_class():
    classes, leads = scattered(40, 200, 2)
    classes[5] = 2
    assert code_lengths(classes, leads, 3)[5] == pytest.approx(200 * np.log(3) + np.log(1000))
