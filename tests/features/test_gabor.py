"""Gabor features, against the same formulas in SciPy, one picture at a time."""

import numpy as np
import pytest
import torch
from scipy.signal import correlate2d

from slicebound.errors import InputError
from slicebound.features.encoder import features
from slicebound.features.gabor import Gabor

PICTURES = np.random.default_rng(0).random((5, 3, 10, 13), dtype=np.float32)


def edges(gray, sigma, frequency, angle):
    reach = int(np.ceil(2.5 * sigma))
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    window = np.exp(-(x**2 + y**2) / (2 * sigma**2))
    wave = np.exp(1j * frequency * (x * np.cos(angle) + y * np.sin(angle)))
    kernel = window * (wave - np.average(wave, weights=window)) / window.sum()
    return np.abs(correlate2d(gray, kernel, mode="same"))


def plain_maps(picture, angles, grid):
    root, turns = np.sqrt(picture), np.arange(angles) * np.pi / angles
    fine = np.array([edges(root.mean(0), 1, 3 * np.pi / 4, turn) for turn in turns])
    coarse = np.array([edges(root.mean(0), 2, 3 * np.pi / 8, turn) for turn in turns])
    maps = [*fine**0.5, *0.7 * coarse**0.5, *0.15 * fine / (fine.mean(0) + 0.01), *0.4 * root]
    y, x = np.meshgrid(*[(np.arange(n) + 0.5) * grid / n for n in root.shape[1:]], indexing="ij")
    places = [(row + 0.5, column + 0.5) for row in range(grid) for column in range(grid)]
    windows = [np.exp(-((y - a) ** 2 + (x - b) ** 2) / (2 * 0.6**2)) for a, b in places]
    return np.array([np.average(one, weights=window) for one in maps for window in windows])


@pytest.mark.parametrize(("angles", "asymmetry"), [(4, 1), (3, 0.4), (8, 0)])
def test_features_follow_their_formula(angles, asymmetry):
    encoded = features(Gabor(angles=angles, grid=3, asymmetry=asymmetry), PICTURES)
    for picture, row in zip(PICTURES, encoded, strict=True):
        own, mirrored = (plain_maps(one, angles, 3) for one in (picture, picture[..., ::-1]))
        mixed = own + mirrored + asymmetry * (own - mirrored)
        assert row == pytest.approx([*(mixed - mixed.mean()) / mixed.std(), 3], abs=1e-3)


def test_channels_may_come_last_or_be_left_out():
    expected = features(Gabor(), PICTURES)
    assert features(Gabor(), PICTURES.transpose(0, 2, 3, 1)) == pytest.approx(expected, abs=1e-4)
    assert np.array_equal(features(Gabor(), PICTURES[:, 0]), features(Gabor(), PICTURES[:, :1]))


def test_a_black_picture_has_features_and_a_negative_one_is_refused():
    assert not features(Gabor(), 0 * PICTURES)[:, :-1].any()
    with pytest.raises(InputError, match="pixels of 0 or more"):
        features(Gabor(), PICTURES - 0.5)


def test_blank_regions_have_the_same_features_under_another_convolution(monkeypatch):
    """Half of each picture is black, or white. 16 pictures make torch change its algorithm."""
    pictures = np.random.default_rng(0).random((16, 1, 28, 28), np.float32)
    pictures[:, :, :14] = (np.arange(16) % 2)[:, None, None, None]
    usual = Gabor()(pictures)
    assert Gabor(reading=1)(pictures) == pytest.approx(usual, abs=0.02)
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    assert Gabor()(pictures) == pytest.approx(usual, abs=5e-6)


@pytest.mark.parametrize("shape", [(1, 2, 3), (3, 9, 20)])
def test_the_fourier_transform_gives_what_the_convolution_gave(shape):
    pictures = np.random.default_rng(1).random((2, *shape), np.float32)
    assert Gabor()(pictures) == pytest.approx(Gabor(reading=1)(pictures), abs=1e-4)
