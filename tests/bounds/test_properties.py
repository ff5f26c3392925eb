"""Laws that the formulas obey for any input: monotonicity, order and limits."""

import itertools

import numpy as np
import pytest

from slicebound import bounds

GAUSSIAN = bounds.GaussianMeanBounds(dim=6, d=3, n=10, sigma=0.7)
REGRESSION = bounds.RegressionBounds(
    np.random.default_rng(0).standard_normal((5, 2)), np.arange(5.0), 0.8
)
# Each takes five values of the information.
FORMULAS = {
    "individual_mi": bounds.individual_mi,
    "individual_mi_jensen": bounds.individual_mi_jensen,
    "individual_mi_kl": lambda mi: bounds.individual_mi_kl(0.1, mi) - 0.1,
    "sub_gaussian": lambda mi: bounds.sub_gaussian(2, mi),
    "sub_gaussian_jensen": lambda mi: bounds.sub_gaussian_jensen(2, mi),
    "gaussian_quadratic": GAUSSIAN.quadratic,
    "gaussian_exact": GAUSSIAN.exact,
    "gaussian_centered": GAUSSIAN.centered,
    "gaussian_lower": lambda mi: -GAUSSIAN.lower(mi),
    "regression_quadratic": REGRESSION.quadratic,
    "regression_exact": REGRESSION.exact,
    "regression_lower": lambda mi: -REGRESSION.lower(mi),
    "code_length": lambda lengths: bounds.code_length(lengths, 3),
    "code_length_kl": lambda lengths: bounds.code_length_kl(0.1, lengths, 3) - 0.1,
}
every_formula = pytest.mark.parametrize("formula", FORMULAS.values(), ids=FORMULAS)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@every_formula
def test_raising_any_one_term_raises_the_bound(formula, rng):
    for scale in (1e-6, 1e-3, 1):
        mi = scale * rng.random(5)
        assert all(formula(mi + step) > formula(mi) for step in 0.1 * scale * np.eye(5))


@every_formula
def test_no_information_allows_no_gap(formula):
    assert formula(np.zeros(5)) == 0


@every_formula
@pytest.mark.parametrize("bad", [-1e-9, np.nan])
def test_negative_or_missing_information_is_refused(formula, bad):
    with pytest.raises(ValueError, match="0 or more"):
        formula(np.array([0.1, 0.1, bad, 0.1, 0.1]))


@pytest.mark.parametrize("train_risk", [-0.1, 2.5, np.nan])
def test_a_training_risk_outside_the_unit_interval_is_refused(train_risk):
    with pytest.raises(ValueError, match="between 0 and 1"):
        bounds.occam(train_risk, 10, 100, 0.05)


@pytest.mark.parametrize(("delta", "options"), [(0, 1), (1, 1), (0.05, 0)])
def test_occam_refuses_a_meaningless_certificate(delta, options):
    with pytest.raises(ValueError, match="delta"):
        bounds.occam(0.1, 10, 100, delta, options)


def test_kl_inverse_errs_upwards_and_only_just(rng):
    train, budget = 0.9 * rng.random(500), 10 ** rng.uniform(-6, 0, 500)
    risk = bounds.kl_inverse(train, budget)
    assert (bounds.binary_kl(train, risk) >= budget).all()
    assert (bounds.binary_kl(train, risk - 1e-10) < budget).all()
    assert bounds.kl_inverse(0.2, np.inf) == 1


def test_inverse_dual_meets_closed_forms_over_many_scales():
    mi = np.logspace(-10, 3, 14)
    for c in (1e-6, 1, 1e6):
        found = bounds.inverse_dual(lambda t, c=c: (c * t) ** 2 / 2, mi)
        np.testing.assert_allclose(found, c * np.sqrt(2 * mi), rtol=1e-9)
    sub_gamma = bounds.inverse_dual(lambda t: t**2 / (2 * (1 - 3 * t)), mi, limit=1 / 3)
    np.testing.assert_allclose(sub_gamma, np.sqrt(2 * mi) + 3 * mi, rtol=1e-9)


def test_inverse_dual_stops_at_the_limit_when_the_minimum_lies_beyond():
    assert bounds.inverse_dual(lambda t: t**2 / 2, 8.0, limit=1) == pytest.approx(8.5, rel=1e-7)


def test_the_lower_tail_gives_the_upper_bound():
    """One point, uniform on 10 values and memorized: the gap is 0.9, the information log 10."""

    def cumulant(t):
        return np.logaddexp(np.log(0.9) + 0.1 * t, np.log(0.1) - 0.9 * t)

    assert bounds.cumulant_upper(lambda t: cumulant(-t), np.log(10)) == pytest.approx(0.9)
    assert bounds.cumulant_lower(cumulant, np.log(10)) == pytest.approx(-0.1)


def test_order_of_the_bounded_loss_forms(rng):
    for _ in range(20):
        mi, train, scale = rng.exponential(0.1, (4, 3)), rng.random(4), rng.random(4)
        assert bounds.individual_mi(mi) < bounds.individual_mi_jensen(mi)
        assert bounds.sub_gaussian(scale, mi) < bounds.sub_gaussian_jensen(scale, mi)
        assert bounds.sub_gaussian(1.5, mi) == pytest.approx(bounds.individual_mi(mi, 3))
        pooled = mi[:, :1]
        assert bounds.individual_mi_kl(train, pooled) < train.mean() + bounds.individual_mi(pooled)


@pytest.mark.parametrize(("d", "n"), list(itertools.product([1, 4, 9], [2, 30, 5000])))
def test_order_of_the_gaussian_bounds(d, n):
    formulas, mi = bounds.GaussianMeanBounds(9, d, n, 1.7), d / 2 * np.log(n / (n - 1))
    gap = 2 * 1.7**2 * d / n
    assert formulas.lower(mi) < 0 < gap < formulas.exact(mi) < formulas.quadratic(mi)
    assert gap < formulas.centered(mi) < gap * (1 + 1 / n)


def test_order_of_the_regression_bounds(rng):
    for d in range(1, 8):
        formulas = bounds.RegressionBounds(rng.standard_normal((8, d)), rng.standard_normal(8), 0.5)
        mi = -np.log(1 - formulas.leverage) / 2
        assert formulas.lower(mi) < 0 < 0.5 * d / 8 < formulas.exact(mi) < formulas.quadratic(mi)


def test_the_two_supersample_bounds_differ_for_a_fixed_pair_and_coincide_when_pooled(rng):
    for _ in range(20):
        fixed = rng.dirichlet(np.ones(4), 2).reshape(2, 2, 2)
        assert bounds.loss_difference_cmi(fixed) < bounds.evaluated_cmi(fixed)
        pooled = bounds.pair_counts(fixed[0])
        assert bounds.loss_difference_cmi(pooled) == pytest.approx(bounds.evaluated_cmi(pooled))
        assert bounds.evaluated_cmi(pooled) > abs(fixed[0, 0, 1] - fixed[0, 1, 0])


@pytest.mark.parametrize(("levels", "d"), [(2, 1), (2, 7), (3, 4), (5, 3)])
def test_the_kt_code_meets_krafts_inequality_with_equality(levels, d):
    words = np.array(list(itertools.product(range(levels), repeat=d)))
    assert np.exp(-bounds.kt_length(words, levels)).sum() == pytest.approx(1)


def test_cell_count_is_not_raised_by_rounding():
    assert bounds.cell_count(1.05, 0.3) == 7
    assert bounds.cell_count(1.051, 0.3) == 8


@pytest.mark.parametrize("widths", [(2, 2), (1, 1, 1), (2, 3, 2, 2)])
def test_mlp_lipschitz_holds_between_random_networks(widths, rng):
    pairs, radius = 2000, 2.0
    x = rng.standard_normal((pairs, widths[0], 1))
    x *= radius / np.linalg.norm(x, axis=1, keepdims=True)
    outputs, spectral, bias, squared = np.stack([x, x]), [], [], 0
    for layer, (inputs, units) in enumerate(itertools.pairwise(widths)):
        shape = (pairs, units, inputs + 1)
        both = rng.standard_normal(shape) + 0.1 * rng.standard_normal((2, *shape))
        matrix, shift = both[..., :-1], both[..., -1:]
        outputs = matrix @ (outputs.clip(0) if layer else outputs) + shift
        spectral.append(np.linalg.norm(matrix, 2, axis=(2, 3)).max(axis=0))
        bias.append(np.linalg.norm(shift, axis=(2, 3)).max(axis=0))
        squared += ((both[0] - both[1]) ** 2).sum(axis=(1, 2))
    constant = bounds.mlp_lipschitz(np.stack(spectral, 1), np.stack(bias, 1), radius)
    change = np.linalg.norm(outputs[0] - outputs[1], axis=(1, 2))
    assert 0.3 < (change / (constant * np.sqrt(squared))).max() <= 1


def test_a_diverged_network_has_an_infinite_constant():
    assert bounds.mlp_lipschitz(np.array([np.inf, np.inf]), np.zeros(2), 1.0) == np.inf


def test_no_information_at_all_is_an_error_and_not_nan():
    with pytest.raises(ValueError, match="empty"):
        bounds.individual_mi([])
