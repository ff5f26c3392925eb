"""Recompute a certificate from its folder and its data, and believe none of its figures."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import numpy as np

from slicebound import registry, seeding
from slicebound.bounds.pac_bayes import FEWEST_POINTS
from slicebound.bounds.population import held_out_factor, held_out_risk
from slicebound.bounds.quantization import integer_length
from slicebound.certificates import folder as folders
from slicebound.certificates.conditions import copies_note, counted_rows, tries
from slicebound.certificates.kind import Price, kind_named
from slicebound.certificates.model import CertifiedModel
from slicebound.certificates.parts import Parts
from slicebound.certificates.record import Certificate
from slicebound.certificates.sample import MismatchError, Sample, find_sample
from slicebound.data import dependence
from slicebound.data.division import Division
from slicebound.data.validation import MAX_ARRAY_VALUES, check_size
from slicebound.losses.loss import Loss
from slicebound.models.model import Model
from slicebound.projections.subspace import Subspace
from slicebound.records import Array, Points
from slicebound.tables.copies import Recount, is_repeated, other_value
from slicebound.tables.refutation import certificate_is_refuted

# Relative differences that another processor's rounding explains, in float32 and in float64.
SINGLE, DOUBLE = 1e-5, 1e-9


@dataclass(frozen=True)
class Checked:
    """A certificate that holds, with the `flags` that the data gives it here.

    `warnings` tell of rows that look dependent.
    """

    certificate: Certificate
    flags: list[str]
    notes: list[str]
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Outputs:
    """A member whose outputs (m, outputs) are known, for a loss to judge."""

    values: Array

    def outputs(self, weights: Array, points: Points) -> Array:
        return self.values.T[:, None]


def check(
    folder: str | Path,
    data: str | Path | None = None,
    test: str | Path | None = None,
    *,
    run_code: bool = False,
) -> Checked:
    """Raises InputError unless the folder and the data give the certificate that is claimed.

    `data` and `test` are the files or folders that it was made from. Code in the folder is run
    only if `run_code` is true.
    """
    parts = Parts(folders.read(folder), run_code)
    certificate, model = parts.certificate, CertifiedModel(parts)
    bound, settings = certificate.bound, certificate.config.model_dump()
    kind, rows = kind_named(bound), counted_rows(bound, settings)
    sample = find_sample(parts, model, *(Path(one) if one else None for one in (data, test)))
    source = sample.source
    by_name = {"training": sample.training, "held-out": source.held_out, "test": source.test_table}
    counted = cast(Points, by_name[rows])
    _same("n", certificate.n, counted.shape[0])
    _same("delta", certificate.delta, settings["certificate"]["delta"])
    _same("options", certificate.options, tries(bound, settings) * len(certificate.kinds))
    notes = _recount(model, counted)
    nats = 0.0
    if kind.price:
        price = kind.price(certificate, parts.folder.arrays)
        nats = price.nats + _side_nats(certificate)
        # The bound is about these weights, so no error may hide in the last digits of the others.
        model.network = parts.model.module(_paid_for(parts, price))
        notes = _recount(model, counted) or notes
    _same("nats", certificate.nats, nats, DOUBLE * max(1, abs(nats)))
    value = kind.value(certificate)
    if source.table and (untested := sample.sampling.untested_rows(certificate.n)):
        factor = held_out_factor(source.table.shape[0], untested)
        value = min(1, held_out_risk(certificate.errors / certificate.n, value, factor))
    _same("value", certificate.value, value, DOUBLE)
    part = {"training": "train", "held-out": "held_out", "test": "test"}[rows]
    if recount := _without_copies(model, counted, source.originals(part)):
        notes.append(copies_note(recount, bound, settings, bool(certificate.class_names)))
    flags = _flags(model, sample, counted, is_repeated(source.copies(part), recount))
    if "refuted" in flags:
        raise MismatchError("The model's error on other rows is above the bound, beyond chance.")
    warnings = []
    if sample.dataset and "path" in settings["data"] and certificate.config.sampling.trains_once:
        warnings = dependence.warnings(sample.dataset, Division(certificate.seed), rows != "test")
    return Checked(certificate, flags, notes, warnings)


def _same(name: str, claimed: float, found: float, tolerance: float = 0) -> None:
    if not abs(claimed - found) <= tolerance:
        raise MismatchError(f"It claims `{name}` = {claimed:,}, and recomputing gives {found:,}.")


def _loss(certificate: Certificate) -> Loss:
    chosen = certificate.config.data.loss
    if None in chosen.options.values() or certificate.config.data.is_regression == bool(
        certificate.class_names
    ):
        raise MismatchError("Its loss does not suit its model.")
    return registry.build("loss", chosen)


def _judged(model: CertifiedModel, points: Points) -> tuple[float, Array]:
    """The summed loss, and the outputs."""
    outputs = model.outputs(points.x)
    losses = _loss(model.certificate).values(cast(Model, _Outputs(outputs)), np.empty(0), points)
    return losses.sum(dtype=np.float64).item(), outputs


def _recount(model: CertifiedModel, counted: Points) -> list[str]:
    """Another processor may turn a tie between two classes the other way, in very few rows."""
    claimed, n = model.certificate.errors, model.certificate.n
    errors, outputs = _judged(model, counted)
    if not model.class_names:
        _same("errors", claimed, errors, SINGLE * n)
        return []
    rivals, labels = outputs.copy(), (np.arange(n), counted.y)
    rivals[labels] = -np.inf
    # Positive in the rows that would move the count toward the claim, if they turned.
    lead = (outputs[labels] - rivals.max(axis=1)) * np.sign(claimed - errors)
    ties = ((lead > 0) & (lead < SINGLE * np.abs(outputs).max(axis=1))).sum()
    _same("errors", claimed, round(errors), min(ties, 1 + n // 10_000) * (claimed % 1 == 0))
    note = (
        f"This machine counts {errors:,.0f} errors, since it rounds a tie of two classes otherwise."
    )
    return [note] * (claimed != errors)


def _without_copies(
    model: CertifiedModel, counted: Points, originals: Array | None
) -> Recount | None:
    if originals is None or originals.all():
        return None
    claim, others = model.certificate, int(originals.sum())

    def formula(errors: float, n: int) -> float:
        return kind_named(claim.bound).value(claim.model_copy(update={"errors": errors, "n": n}))

    errors = _judged(model, counted[originals])[0] if others else 0
    value = other_value(formula, errors, others, FEWEST_POINTS if claim.bound == "pac_bayes" else 1)
    return Recount(claim.n, claim.errors, claim.value, claim.n - others, errors, value)


def _side_nats(certificate: Certificate) -> float:
    """Where the table is the sample, a regression pays for its units."""
    if not ((units := certificate.units) and certificate.config.sampling.trains_once):
        return 0
    error_scale = certificate.config.data.loss.options["error_scale"]
    with np.errstate(all="ignore"):
        paid = [np.log2(units.scale / error_scale), np.divide(units.center, units.scale)]
    if not all(math.isfinite(one) and math.isclose(one, round(one), rel_tol=1e-14) for one in paid):
        raise MismatchError("Its `units` are not among those that it pays for.")
    return sum(integer_length(round(one)) for one in paid)


def _paid_for(parts: Parts, price: Price) -> Array:
    """w0 + Θw′, with Θ and w0 drawn again from the seed, so that they cannot hold the data."""
    certificate, model = parts.certificate, parts.model
    kind, size, d = certificate.projection, model.size, certificate.d
    if d > size or (kind == "identity" and d < size):
        raise MismatchError(f"Its `d` does not suit a model of {size:,} weights.")
    check_size("Its Θ", size * d * (kind == "haar"), MAX_ARRAY_VALUES, "values")
    rng = seeding.generator(certificate.seed, "projection", d, 0)
    drawn = registry.load("projection", kind).sample(rng, size, d)
    factors = {name: factor.astype(model.dtype) for name, factor in drawn.items()}
    offset = None
    if certificate.config.projection.offset:
        offset = model.initial_weights(seeding.generator(certificate.seed, "offset", d, 0))
    subspace = Subspace(kind, factors, size, d, offset)
    weights = subspace.weights(price.coordinates.astype(model.dtype))
    if not np.abs(weights - parts.folder.arrays["weights"]).max() <= SINGLE * np.abs(weights).max():
        raise MismatchError("Its weights are not those that it pays for.")
    return weights


def _flags(model: CertifiedModel, sample: Sample, counted: Points, repeated: bool) -> list[str]:
    """As in `tables.bound`, but for the test risk of generated data, which is not drawn again."""
    certificate, source = model.certificate, sample.source
    on_test_set = counted is source.test_table
    constant = _loss(certificate).constant_risk(counted.y if on_test_set else source.targets)
    witnesses = () if on_test_set or source.population else (source.held_out, source.test_table)
    sized = [(points, points.shape[0]) for points in witnesses if points]
    raised = {
        "vacuous": certificate.value >= constant,
        "repeated_rows": repeated,
        "refuted": any(
            certificate_is_refuted(certificate.value, _judged(model, points)[0] / size, size)
            for points, size in sized
        ),
    }
    return [flag for flag in raised if raised[flag]]
