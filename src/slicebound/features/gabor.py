"""The strength of edges in each part of a picture, by Gabor filters. Nothing is fitted.

A Gabor filter is a complex wave under a Gaussian window. The modulus of its response measures
edges of one direction and one width, wherever exactly they lie within the window.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from slicebound.data.dataset import READING
from slicebound.errors import InputError
from slicebound.features.pictures import as_pictures, inference
from slicebound.records import Array

# The fine filters' window in pixels, and their frequency in radians a pixel. Coarse ones are
# twice as wide.
WINDOW, FREQUENCY = 1.0, 3 * math.pi / 4
# The weights of the other maps, beside the fine edges.
COARSE, SHARES, BRIGHTNESS = 0.7, 0.15, 0.4
# Edges much fainter than this have no share of a direction.
FAINT = 0.01
# The standard deviation of the average around each point of the grid, in steps of the grid.
BLUR = 0.6
# A linear model's weight on this last feature is a bias with a wider prior than its own.
CONSTANT = 3.0
PIXELS_AT_ONCE = 2**17


@dataclass(frozen=True)
class Gabor:
    """A row has (3·angles + channels)·grid² features of mean 0 and variance 1, and a constant.

    A certificate whose `reading` is 1 has its filters in float32, as they were when it was made.
    """

    device: str = "cpu"
    angles: int = 8
    grid: int = 9
    asymmetry: float = 1.0
    reading: int = READING
    batch_rows: int = 1024

    def __call__(self, batch: Array | list[str]) -> Array:
        pictures = as_pictures(batch, "gabor")
        if pictures.min() < 0:
            raise InputError(
                f"gabor takes pixels of 0 or more, and these go down to {pictures.min():g}. Give "
                "it the pictures as they were before centering."
            )
        x = torch.tensor(pictures, dtype=torch.float32, device=self.device)
        with inference(self.device):
            parts = x.split(max(1, PIXELS_AT_ONCE // x[0, 0].numel()))
            maps = torch.cat([self._maps(part.sqrt()) for part in parts])
            mirrored = maps[:, self._mirrored_order(x.shape[1])].flip(3)
            flat = maps.lerp(mirrored, (1 - self.asymmetry) / 2).flatten(1)
            normalized = functional.layer_norm(flat, flat.shape[1:], eps=1e-8)
            return functional.pad(normalized, (0, 1), value=CONSTANT).cpu().numpy()

    def _maps(self, x: Tensor) -> Tensor:
        """(rows, 3·angles + channels, grid, grid), from (rows, channels, height, width)."""
        moduli = _moduli if self.reading > 1 else _moduli_in_float32
        fine, coarse = (moduli(x, scale, self.angles) for scale in (1, 2))
        shares = fine / (fine.mean(dim=1, keepdim=True) + FAINT)
        maps = torch.cat([fine.sqrt(), COARSE * coarse.sqrt(), SHARES * shares, BRIGHTNESS * x], 1)
        down, across = (_averages(side, self.grid).to(x) for side in x.shape[2:])
        return ((maps @ across.T).mT @ down.T).mT

    def _mirrored_order(self, channels: int) -> list[int]:
        """In a mirror, an edge at the angle θ has the angle π − θ."""
        count = self.angles
        edges = [kind * count + -angle % count for kind in range(3) for angle in range(count)]
        return [*edges, *range(3 * count, 3 * count + channels)]


def filters(scale: float, angles: int, dtype: torch.dtype = torch.float32) -> Tensor:
    """Complex filters that sum to 0, as (2·angles, 1, side, side): real parts, then imaginary."""
    reach = math.ceil(2.5 * WINDOW * scale)
    y, x = torch.meshgrid([torch.arange(-reach, reach + 1, dtype=dtype)] * 2, indexing="ij")
    window = torch.exp(-(x**2 + y**2) / (2 * (WINDOW * scale) ** 2))
    window /= window.sum()
    angle = torch.arange(angles, dtype=dtype)[:, None, None] * math.pi / angles
    waves = torch.exp(1j * FREQUENCY / scale * (x * angle.cos() + y * angle.sin()))
    bank = window * (waves - (window * waves).sum(dim=(1, 2), keepdim=True))
    return torch.cat([bank.real, bank.imag])[:, None]


def _moduli(x: Tensor, scale: float, angles: int) -> Tensor:
    """In float64: in a blank region a filter gives only rounding, and the root makes much of that.

    The Fourier transform is as quick there as a convolution is in float32.
    """
    bank = torch.complex(*filters(scale, angles, torch.float64)[:, 0].to(x.device).chunk(2))
    reach = bank.shape[-1] // 2
    size = [side + reach for side in x.shape[2:]]
    gray = x.double().mean(dim=1, keepdim=True)
    spectrum = torch.fft.fft2(gray, size) * torch.fft.fft2(bank, size)
    waves = torch.fft.ifft2(spectrum)[..., reach:, reach:]
    return waves.real.square().addcmul_(waves.imag, waves.imag).sqrt_().to(x)


def _moduli_in_float32(x: Tensor, scale: float, angles: int) -> Tensor:
    gray, bank = x.mean(dim=1, keepdim=True), filters(scale, angles).to(x)
    real, imaginary = functional.conv2d(gray, bank, padding="same").chunk(2, dim=1)
    return real.square().addcmul_(imaginary, imaginary).sqrt_()


def _averages(side: int, grid: int) -> Tensor:
    """Gaussian weights (points, side) around evenly spaced points, at most one for each pixel."""
    points = min(grid, side)
    centers, pixels = ((torch.arange(count) + 0.5) / count for count in (points, side))
    return (-(((centers[:, None] - pixels) * points / BLUR) ** 2) / 2).softmax(dim=1)


build = Gabor
