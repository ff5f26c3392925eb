"""Every name that a released manual told people to import."""

from pkgutil import resolve_name

import pytest

DOCUMENTED = {
    "slicebound": "InputError Results SliceboundError check load load_model run",
    "slicebound.config.load": "read_file validate",
    "slicebound.execution.runner": "compute",
    "slicebound.features.encoder": "features",
    "slicebound.features.gabor": "build",
    "slicebound.pipeline.plan.build": "build_plan",
    "slicebound.pipeline.runner": "compute",
    "slicebound.plan.build": "build_plan",
    "slicebound.reader": "read_ensemble",
    "slicebound.information": """
        DimensionWarning Estimate EstimateWarning HeavyTailWarning InstabilityWarning
        OverfittingWarning PairEstimate SaturationWarning estimate gaussian_information sliced
    """,
    "slicebound.bounds": """
        GaussianMeanBounds RegressionBounds binary_kl cell_count clopper_pearson code_length
        code_length_kl codebook cumulant_lower cumulant_upper evaluated_cmi evaluated_cmi_kl
        held_out_factor holdout_kl individual_cmi individual_cmi_kl individual_mi
        individual_mi_jensen individual_mi_kl information_ceiling inverse_dual kl_inverse
        kt_length log_ball_count loss_difference_cmi mlp_lipschitz occam pac_bayes pair_counts
        population_ceiling ramp_lipschitz rate_distortion_direct rate_distortion_lipschitz
        rate_distortion_quantized rounding_error sub_gaussian sub_gaussian_jensen
        table_information
    """,
}


@pytest.mark.parametrize("module", DOCUMENTED)
def test_a_documented_path_works(module):
    for name in DOCUMENTED[module].split():
        assert callable(resolve_name(f"{module}:{name}")), name
