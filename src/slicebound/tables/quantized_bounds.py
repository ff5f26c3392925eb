"""Bounds from the size or the code length of quantized weights. None needs an estimator."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from slicebound.bounds.quantization import code_length, code_length_kl, codebook, occam
from slicebound.bounds.rate_distortion import lipschitz_distortion
from slicebound.records import Array
from slicebound.tables.bound import Bound, from_training_rows, risk_bound
from slicebound.tables.cell import Cell, Predictor
from slicebound.tables.family import Family
from slicebound.tables.intervals import Interval, jackknife, over_runs
from slicebound.training.quantizer import RANGE_NATS


def quantized_bounds(cell: Cell) -> Iterator[Bound]:
    for levels in cell.study.levels:
        predictor = Predictor("quantized", cell.study.loss, levels)
        lengths = cell.runs[f"{predictor.group}/code_length"] + cell.study.side_nats
        train = cell.measured(predictor, "train_risk")
        # Each range of the list has a whole grid of codewords. `lengths` include its price.
        range_nats = RANGE_NATS * (f"{predictor.group}/fitted_range" in cell.runs)
        rate = codebook(cell.d * math.log(levels) + range_nats, cell.n)
        # Numbers that are coded beside the weights can be any size, so there is no count of them.
        if not cell.study.side_nats:
            yield Bound("codebook", predictor, Interval(rate, rate, rate), rate=rate)
        # One run says too little about an expectation over training sets.
        if lengths.size > 1:
            gap = over_runs(lengths).clip(0).map(lambda length: code_length(length, cell.n))
            yield Bound("code_length", predictor, gap, rate=gap.value)
            summed = np.stack([train, lengths, np.ones_like(train)], axis=-1)
            risk = jackknife(partial(_risk_from_sums, cell), summed)
            yield risk_bound("code_length_kl", predictor, risk, "analytic")
        if f"{predictor.group}/lipschitz" in cell.runs:
            distortion = lipschitz_distortion(
                *(cell.runs[f"{predictor.group}/{name}"] for name in ("lipschitz", "distance"))
            )
            yield Bound(
                "rate_distortion_quantized",
                cell.gradual,
                over_runs(distortion + rate).clip(0),
                rate=rate,
                distortion=distortion.mean(),
                levels=levels,
            )
        if cell.study.certificate:
            yield from_training_rows(cell, "occam", predictor, lengths[0, 0], occam)


FAMILY = Family(quantized_bounds, lambda study: study.bounded and bool(study.levels))


def _risk_from_sums(cell: Cell, sums: Array) -> float:
    """`code_length_kl` from the sums, over some runs, of the training risk, the length and 1."""
    train, length = min(max(sums[0] / sums[2], 0), 1), sums[1] / sums[2]
    return cell.test_risk_bound(train, code_length_kl(train, length, cell.n))
