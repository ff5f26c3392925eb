"""`range: auto`, from the config to every bound that pays for it, the reader and the folder."""

import shutil
from math import log, sqrt

import numpy as np
import pytest
from certified import FOLDER, forge, record
from support import config, run_here

import slicebound
from slicebound.bounds import kl_inverse, kt_length, occam
from slicebound.errors import InputError
from slicebound.reader import read_ensemble
from slicebound.store import artifact

D, N, LEVELS, PRICE = 6, 120, 9, log(128)
AUTO = {"levels": LEVELS, "range": "auto"}
IRIS = {
    "data": "iris",
    "model": {"name": "mlp", "hidden": [8]},
    "d": D,
    "n": N,
    "num_projections": 1,
    "runs_per_projection": 8,
    "projection": {"offset": True},
    "estimators": [],
    "certificate": {"options": 1},
}
WAYS = {
    "rounded": {"train": {"epochs": 60}, "quantize": AUTO},
    "trained_through": {"train": {"epochs": 60, "quantizer": AUTO}},
}


@pytest.fixture(scope="module", params=WAYS)
def made(request, tmp_path_factory):
    place = tmp_path_factory.mktemp("fitted")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(place)
        bounds = run_here(config(IRIS | WAYS[request.param]), patch)["bounds"].set_index("bound")
    (file,) = place.glob("store/evaluation/*.h5")
    stored = {name.partition("/")[2]: one[0] for name, one in artifact.read(file)[1].items()}
    return place, bounds, stored, request.param


def test_every_bound_pays_for_the_list(made):
    _, bounds, stored, _ = made
    assert len(set(stored["fitted_range"])) > 1
    lengths, train = kt_length(stored["symbols"], LEVELS) + PRICE, stored["zero_one/train_risk"]
    counted = sqrt((D * log(LEVELS) + PRICE) / (2 * N))
    wanted = {
        "codebook": counted,
        "code_length": sqrt(lengths.mean() / (2 * N)),
        "code_length_kl": kl_inverse(train.mean(), lengths.mean() / N),
        "occam": kl_inverse(train[0], (lengths[0] + log(20)) / N),
        "rate_distortion_quantized": 2 * np.mean(stored["lipschitz"] * stored["distance"])
        + counted,
    }
    # The supersample rows read the losses, and no code.
    coded = bounds["levels"].notna() & (bounds["guarantee"] != "estimate")
    assert bounds["value"][coded].to_dict() == pytest.approx(wanted)


def test_the_reader_and_the_distortion_use_each_runs_own_grid(made):
    place, _, stored, way = made
    ensemble = read_ensemble(place / "results/e", D, N)
    steps = 2 * stored["fitted_range"] / LEVELS
    centers = (stored["symbols"] - LEVELS // 2) * steps[:, None]
    for run, coordinates in enumerate(centers):
        weights = ensemble.subspace.weights(coordinates)
        np.testing.assert_allclose(ensemble.full_weights(run, LEVELS), weights, atol=1e-5)
    moved = np.linalg.norm(ensemble.weights - centers, axis=1)
    np.testing.assert_allclose(stored["distance"], np.maximum(moved, steps * sqrt(D) / 2))
    assert (moved.max() < 1e-5) == (way == "trained_through")
    assert ensemble.certified().certificate.levels == LEVELS


def test_check_recomputes_the_price_and_catches_a_forged_range(made, project):
    place, bounds, stored, _ = made
    honest = place / FOLDER
    assert slicebound.check(honest).certificate.value == pytest.approx(bounds.loc["occam", "value"])
    fields, fitted = record(honest), np.load(honest / "model.npz")["range"]
    assert fitted.tolist() == [stored["fitted_range"][0]]
    unpaid = fields["nats"] - PRICE
    for changes, message in [
        ({"nats": unpaid, "value": occam(fields["errors"] / N, unpaid, N, 0.05)}, "`nats`"),
        # Too small a change to show in the weights, and yet room for information.
        ({"arrays": {"range": np.nextafter(fitted, 0)}}, "not among those that it pays for"),
        ({"arrays": {"range": fitted * np.nan}}, "not among those that it pays for"),
        ({"arrays": {"range": 2 * fitted}}, "not those that it pays for"),
        ({"arrays": {"range": np.repeat(fitted, D)}}, "must hold `range`"),
    ]:
        shutil.copytree(honest, "forged", dirs_exist_ok=True)
        forge("forged", **changes)
        with pytest.raises(InputError, match=message):
            slicebound.check("forged")
