"""The summary says when rounding ruined a network, and only then."""

import pytest
from certified import summary
from support import config, run_here

# Its weights are small beside the cells of the default grid, which are 7 wide at 9 levels.
CANCER = {
    "data": "breast_cancer",
    "model": {"name": "mlp", "hidden": []},
    "d": 10,
    "n": 300,
    "num_projections": 1,
    "runs_per_projection": 4,
    "train": {"epochs": 10},
    "estimators": [],
    "certificate": {"options": 2},
}


@pytest.fixture
def risks_of(project, monkeypatch):

    def run(**changes):
        risks = run_here(config(CANCER | changes), monkeypatch)["risks"]
        return risks[risks["loss"] == "zero_one"].groupby("predictor")["train_risk"].last()

    return run


def test_rounding_is_blamed_and_the_remedy_works(risks_of):
    risks = risks_of(quantize={"levels": 9})
    assert (
        "Rounding ruined the network at d = 10, levels = 9, n = 300. It took the mean training "
        f"error from {risks['trained']:.1%} to {risks['quantized']:.1%}. A range of 32 may not "
        "suit the weights: set `quantize.range: auto`."
    ) in summary()
    assert "Rounding did great harm" in summary()
    assert "nats, too many" not in summary()
    assert "not learned enough" not in summary()
    mended = risks_of(quantize={"levels": 9, "range": "auto"})
    assert mended["quantized"] < risks["trained"] + 0.03
    assert "Rounding ruined" not in summary()
    assert "This is the occam certificate" in summary()


def test_the_nats_are_still_blamed_where_rounding_did_no_harm(risks_of):
    risks_of(n=30, train={"epochs": 50}, quantize={"levels": [3, 2**16]})
    assert "Rounding ruined the network at d = 10, levels = 3," in summary()
    risks_of(n=30, train={"epochs": 50}, quantize={"levels": 2**16})
    assert "Rounding ruined" not in summary()
    assert "nats, too many for so few rows" in summary()


def test_under_a_penalty_the_projected_network_is_the_one_that_is_rounded(risks_of):
    train = {"epochs": 10, "penalty": 0, "residual_learning_rate": 0.1}
    risks = risks_of(d=1, train=train, quantize={"levels": 2**16})
    assert risks["quantized"] > risks["trained"] + 0.1
    assert "Rounding ruined" not in summary()


def test_a_network_that_was_trained_through_a_bad_grid_is_told_of_auto(risks_of):
    risks_of(train={"epochs": 10, "quantizer": {"levels": 9, "range": 1000}})
    assert "set `train.quantizer.range: auto`" in summary()
