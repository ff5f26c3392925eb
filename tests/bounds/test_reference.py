"""Each formula against reference values, rounded from 25 digits.

Equation numbers are the paper's. Keys that begin WRONG_ or LOOSE_ hold its formulas as printed.
"""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from slicebound import bounds
from slicebound.information import gaussian_information
from slicebound.information.exact import gaussian_mean_information, regression_information

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())
INFIMUM = 1e-7


def cases(section, keep=lambda given, wanted: True):
    pairs = [(case["inputs"], case["outputs"]) for case in REFERENCE[section]]
    kept = [pair for pair in pairs if keep(*pair)]
    assert kept
    return pytest.mark.parametrize(("given", "wanted"), kept)


def check(actual, wanted, relative=1e-9):
    """Relative, except that zeros are held to 1e-9. Infinities are stored as strings."""
    wanted = np.asarray(wanted, dtype=float)
    assert np.shape(actual) == wanted.shape
    close = np.isclose(actual, wanted, rtol=relative, atol=np.where(wanted == 0, 1e-9, 0))
    assert close.all(), f"{actual} is not {wanted}"


@cases("gaussian_mean")
def test_gaussian_mean(given, wanted):
    formulas = bounds.GaussianMeanBounds(given["D"], given["d"], given["n"], given["sigma"])
    mi = gaussian_mean_information(given["d"], given["n"])
    check(mi, wanted["mi"])
    check(formulas.gap(), wanted["gen"])
    check(formulas.quadratic(mi), wanted["bound_eq6"])
    check(formulas.exact(mi), wanted["bound_exact_cgf"], INFIMUM)
    check(formulas.lower(mi), wanted["lower_bound_exact_cgf"], INFIMUM)
    check(formulas.centered(mi), wanted["bound_centered"], INFIMUM)


@cases("gaussian_mean")
def test_equation_6_is_the_general_theorem_with_a_quadratic(given, wanted):
    value = bounds.cumulant_upper(lambda t: wanted["lambda_sq_norm"] * t**2, float(wanted["mi"]))
    check(value, wanted["bound_eq6"], INFIMUM)


@cases("gaussian_slice")
def test_gaussian_slice(given, wanted):
    covariances = given["cov_x"], given["cov_xy"], given["cov_y"]
    check(gaussian_information(*covariances, given["A"]), wanted["mi_slice"])
    check(gaussian_information(*covariances), wanted["mi_full"])


def regression(given):
    x = np.array(given["X"], dtype=float)
    design = x @ given["Theta"]
    formulas = bounds.RegressionBounds(design, x @ given["w_star"], given["sigma"])
    return formulas, regression_information(design)


@cases("linear_regression")
def test_regression(given, wanted):
    formulas, mi = regression(given)
    check(mi, wanted["mi"])
    check(formulas.leverage, wanted["leverage"])
    check(formulas.bias, wanted["bias"])
    check(formulas.variance, wanted["sigma_i_sq"])
    check(formulas.noncentrality, wanted["noncentrality"])
    check(formulas.gap(), wanted["gen"])
    check(formulas.quadratic(mi), wanted["bound_eq67"], INFIMUM)
    check(formulas.exact(mi), wanted["bound_exact_cgf"], INFIMUM)
    check(formulas.lower(mi), wanted["lower_bound_exact_cgf"], INFIMUM)


@cases("linear_regression")
def test_regression_index_by_index(given, wanted):
    formulas, mi = regression(given)
    alone = np.diag(mi)
    check([len(mi) * formulas.quadratic(one) for one in alone], wanted["terms_eq67"], INFIMUM)
    check([len(mi) * formulas.exact(one) for one in alone], wanted["terms_exact_cgf"], INFIMUM)


@cases("linear_regression", lambda given, wanted: any(wanted["bias"]))
def test_printed_equation_67_leaves_the_noncentrality_unscaled(given, wanted):
    formulas, mi = regression(given)
    assert formulas.quadratic(mi) != pytest.approx(wanted["WRONG_eq67_as_printed"], rel=0.1)
    formulas.noncentrality = formulas.bias**2
    check(formulas.quadratic(mi), wanted["WRONG_eq67_as_printed"], INFIMUM)


@cases("bounded_loss")
def test_bounded_loss(given, wanted):
    arguments = given["mi_by_theta_and_index"], given["C"]
    check(bounds.individual_mi(*arguments), wanted["bound_thm21"])
    check(bounds.individual_mi_jensen(*arguments), wanted["bound_jensen"])


@cases("sub_gaussian")
def test_sub_gaussian(given, wanted):
    arguments = given["c_by_theta"], given["mi_by_theta_and_index"]
    check(bounds.sub_gaussian(*arguments), wanted["bound_corA2"])
    check(bounds.sub_gaussian_jensen(*arguments), wanted["bound_remarkA3"])


@cases("finite_codebook")
def test_codebook_is_root_n_below_the_printed_equation_74(given, wanted):
    value = bounds.codebook(math.log(given["k"]), given["n"], given["C"])
    check(value, wanted["bound"])
    check(value * math.sqrt(given["n"]), wanted["WRONG_eq74_as_printed"])


@cases("quantization")
def test_quantization(given, wanted):
    d, n, radius, step, scale = (given[key] for key in ("d", "n", "M", "eps", "C"))
    assert bounds.cell_count(radius, step) == wanted["levels_cell_center"]
    check(bounds.rounding_error(d, step), wanted["max_error"])
    check(bounds.log_ball_count(d, radius, step), wanted["log_count_ball"])
    check(bounds.codebook(wanted["log_count_box"], n, scale), wanted["rate_term"])
    distance = given["mean_residual"] + wanted["max_error"]
    check(bounds.rate_distortion_lipschitz(given["L"], distance, 0), wanted["distortion_term"])
    value = bounds.rate_distortion_quantized(
        given["L"], given["mean_residual"], d, n, radius, step, scale
    )
    check(value, wanted["bound"])
    # The printed equation 76 is undefined once ε exceeds 2M.
    if wanted["LOOSE_eq76_as_printed"] is not None:
        assert value < 0.9 * wanted["LOOSE_eq76_as_printed"]


@cases("kl_inverse")
def test_kl_inverse(given, wanted):
    p, budget = given["p"], given["c"]
    assert bounds.kl_inverse(p, budget) == pytest.approx(wanted["upper"], abs=1e-9)
    assert 1 - bounds.kl_inverse(1 - p, budget) == pytest.approx(wanted["lower"], abs=1e-9)
    assert bounds.individual_mi_kl(p, budget) == pytest.approx(wanted["upper"], abs=1e-9)


@cases("kl_floor")
def test_binary_kl(given, wanted):
    check(bounds.binary_kl(given["train"], given["test"]), wanted["kl"])


@cases("occam")
@pytest.mark.parametrize("code", ["uniform", "kt"])
def test_occam(given, wanted, code):
    train, n, delta, options = (given[key] for key in ("train_error", "n", "delta", "options"))
    length = wanted[f"length_{code}"]
    check(bounds.occam(train, length, n, delta, options), wanted[f"risk_kl_{code}"])
    # Two lengths with the right mean: the mean is taken before the root.
    lengths = (length + math.log(options / delta)) * np.array([0.5, 1.5])
    check(bounds.code_length_kl(train, lengths, n), wanted[f"risk_kl_{code}"])
    check(train + bounds.code_length(lengths, n), wanted[f"risk_sqrt_{code}"])


@cases("occam")
def test_kt_length(given, wanted):
    check(bounds.kt_length(given["symbols"], given["m"]), wanted["length_kt"])


@cases("majority_vote")
def test_majority_vote_attains_the_floor_and_refutes_the_printed_equation_75(given, wanted):
    n = given["n"]
    agree = (1 + math.comb(n - 1, n // 2) / 2 ** (n - 1)) / 2
    mi = bounds.table_information([[agree, 1 - agree], [1 - agree, agree]])
    check(mi, wanted["mi"])
    check(bounds.binary_kl(1 - agree, 0.5), wanted["kl_floor"])
    check(bounds.individual_mi_kl(1 - agree, mi), wanted["test_risk"])
    check(bounds.individual_mi(mi), wanted["bound_thm21"])
    check(bounds.codebook(math.log(2), n), wanted["bound_codebook"])
    check(bounds.codebook(mi, n), wanted["WRONG_eq75_as_printed"])
    assert bounds.codebook(mi, n) < wanted["gen"] < bounds.individual_mi(mi)


@cases("supersample_table")
def test_supersample_table(given, wanted):
    check(bounds.table_information(given["counts"]), wanted["mi_f"])
    losses = np.zeros((2, 2, 2))
    first, second = given["labels"]
    for (bit, a, b), count in np.ndenumerate(given["counts"]):
        losses[bit, int(a != first), int(b != second)] += count
    check(bounds.table_information(losses), wanted["mi_e"])
    check(bounds.evaluated_cmi(losses), wanted["bound_e"])
    check(bounds.loss_difference_cmi(losses), wanted["bound_ld"])
    check(bounds.evaluated_cmi_kl(losses), wanted["test_risk_kl_bound"])


@cases("finite_population")
@pytest.mark.parametrize("sampling", ["iid", "split"])
def test_finite_population(given, wanted, sampling):
    arguments = given["N"], given["n"], sampling == "iid"
    check(bounds.information_ceiling(*arguments), wanted[f"mi_ceiling_{sampling}"])
    check(bounds.population_ceiling(*arguments), wanted[f"bound_ceiling_{sampling}"])
    check(bounds.held_out_factor(given["N"], given["n"]), wanted["held_out_factor"])


@cases("mlp_lipschitz")
def test_mlp_lipschitz(given, wanted):
    norms = np.array(given["spectral_norms"]), np.array(given["bias_norms"])
    constant = bounds.mlp_lipschitz(*norms, given["input_radius"])
    check(constant, wanted["L_logits"])
    check(bounds.ramp_lipschitz(constant, given["gamma"]), wanted["L_ramp"])
