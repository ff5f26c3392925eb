"""Check a certificate whose model was trained here: draw its rows again, and run the model."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from slicebound import registry, seeding
from slicebound.bounds.population import held_out_factor, held_out_risk
from slicebound.bounds.quantization import integer_length
from slicebound.certificates.comparison import (
    DOUBLE,
    SINGLE,
    MismatchError,
    same,
    same_claims,
    same_file,
)
from slicebound.certificates.conditions import copies_note, tries
from slicebound.certificates.experiment import TrainedCertificate
from slicebound.certificates.folder import HELD_OUT, Folder, row_list
from slicebound.certificates.kind import Checked, Given
from slicebound.certificates.model import CertifiedModel
from slicebound.certificates.parts import Parts
from slicebound.certificates.rule import Price, rule_of
from slicebound.certificates.sample import Sample, find_sample
from slicebound.claims.flags import flags_of
from slicebound.claims.outcomes import (
    Outcomes,
    Subsets,
    clipped_squared,
    confusion,
    predicted_classes,
    wrong,
)
from slicebound.data import dependence
from slicebound.data.division import Division
from slicebound.data.validation import MAX_ARRAY_VALUES, check_size
from slicebound.projections.subspace import Subspace
from slicebound.records import Array, Points
from slicebound.tables.copies import Recount, is_repeated, other_value

PARTS = {"training": "train", "held-out": "held_out", "test": "test"}


def recount(folder: Folder, given: Given) -> Checked:
    parts = Parts(folder, given.run_code)
    certificate, model = parts.certificate, CertifiedModel(parts)
    bound, settings = certificate.bound, certificate.config.model_dump()
    rule, sample = rule_of(bound), find_sample(parts, model, given.data, given.test)
    source, part = sample.source, PARTS[rule.rows(settings)]
    counted = {"train": sample.training, "held_out": source.held_out, "test": source.test_table}[
        part
    ]
    assert counted
    same("`n`", certificate.n, counted.shape[0])
    same("`delta`", certificate.delta, certificate.asked.delta)
    same("`options`", certificate.options, tries(bound, settings) * len(certificate.kinds))
    outcomes, notes = _confirmed_outcomes(model, counted)
    nats = 0.0
    if rule.price:
        price = rule.price(certificate, folder.arrays)
        nats = price.nats + _side_nats(certificate)
        # The bound is about these weights, so no error may hide in the last digits of the others.
        model.network = parts.model.module(_paid_for(parts, price))
        outcomes, turned = _confirmed_outcomes(model, counted)
        notes = turned or notes
    same("`nats`", certificate.nats, nats, DOUBLE * max(1, abs(nats)))
    if sample.dataset and part != "train":
        by = sample.dataset.test_subgroups if part == "test" else sample.dataset.subgroups
        outcomes = replace(outcomes, by=tuple(one.of(counted.rows) for one in by))
    _confirm_claims(certificate, sample, outcomes)
    loss = registry.build("loss", certificate.config.data.loss)
    baseline = loss.constant_risk(counted.y if part == "test" else source.targets)
    if certificate.format_version > 1:
        same("`baseline`", certificate.baseline, baseline, DOUBLE)
        same("`confusion`", certificate.confusion, None if part == "train" else confusion(outcomes))
        held_out = source.held_out.rows if source.held_out else None
        places = sample.dataset.places if sample.dataset else None
        same_file(certificate, HELD_OUT, row_list(held_out, places))
    if copies := _without_copies(certificate, outcomes, source.originals(part)):
        notes.append(copies_note(copies, bound, settings, bool(certificate.class_names)))
    # The test risk of generated data is not drawn again.
    others = () if part == "test" or source.population else (source.held_out, source.test_table)
    witnesses = [(_losses(model, points).mean(), points.shape[0]) for points in others if points]
    repeated = is_repeated(source.copies(part), copies)
    flags = flags_of(certificate.value, baseline, witnesses, repeated=repeated)
    if "refuted" in flags:
        raise MismatchError("The model's error on other rows is above the bound, beyond chance.")
    warnings = []
    if sample.dataset and "path" in settings["data"] and certificate.config.sampling.trains_once:
        warnings = dependence.warnings(sample.dataset, Division(certificate.seed), part != "test")
    return Checked(certificate, flags, notes, warnings)


def _confirm_claims(certificate: TrainedCertificate, sample: Sample, outcomes: Outcomes) -> None:
    claims, table = rule_of(certificate.bound).claims(certificate, outcomes), sample.source.table
    if table and (untested := sample.sampling.untested_rows(certificate.n)):
        factor, mean = held_out_factor(table.shape[0], untested), certificate.errors / certificate.n
        claims = certificate.claiming(min(1, held_out_risk(mean, claims[0].value, factor)))
    # The betting limit takes each row's loss, which carries the rounding of the model's output.
    tolerance = DOUBLE if certificate.class_names or certificate.format_version == 1 else SINGLE
    same("`value`", certificate.value, claims[0].value, tolerance)
    same_claims(certificate.claims, claims, tolerance)


def _losses(model: CertifiedModel, points: Points) -> Array:
    outputs, scale = model.outputs(points.x), model.certificate.error_scale
    if scale:
        return clipped_squared(points.y, outputs[:, 0], scale)
    return wrong(points.y, predicted_classes(outputs.T))


def _confirmed_outcomes(model: CertifiedModel, counted: Points) -> tuple[Outcomes, list[str]]:
    """The outcomes, if they give the claimed `errors`, and a note if a tie had to be turned."""
    certificate, labels = model.certificate, counted.y
    if not model.class_names:
        losses = _losses(model, counted)
        same("`errors`", certificate.errors, float(losses.sum()), SINGLE * certificate.n)
        return Outcomes(losses), []
    outputs = model.outputs(counted.x)
    own = predicted_classes(outputs.T)
    predictions = _with_ties_turned(certificate, outputs, labels, own)
    same("`errors`", certificate.errors, int(wrong(labels, predictions).sum()))
    note = (
        f"This machine counts {wrong(labels, own).sum():,} errors, since it rounds a tie of two "
        "classes otherwise."
    )
    classes = Subsets(certificate.config.data.traits.target, model.class_names, labels)
    outcomes = Outcomes(wrong(labels, predictions), classes, predictions)
    return outcomes, [note] * bool((predictions != own).any())


def _with_ties_turned(
    certificate: TrainedCertificate, outputs: Array, labels: Array, predictions: Array
) -> Array:
    """Another processor may turn a tie between two classes the other way, in very few rows."""

    def cell(label: int, prediction: int) -> object:
        return (label, prediction) if certificate.confusion else label == prediction >= 0

    surplus = Counter(map(cell, labels.tolist(), predictions.tolist()))
    if certificate.confusion:
        surplus.subtract({(label, said): rows for label, said, rows in certificate.confusion.cells})
    else:
        errors = int(certificate.errors)
        surplus.subtract({False: errors, True: certificate.n - errors})
    with np.errstate(invalid="ignore"):
        behind = outputs.max(axis=1, keepdims=True) - outputs
        tied = behind < SINGLE * np.abs(outputs).max(axis=1, keepdims=True)
    turned, spare = predictions.copy(), 1 + certificate.n // 10_000
    for row, rival in np.argwhere(tied & (tied.sum(axis=1, keepdims=True) > 1)).tolist():
        before, after = (cell(int(labels[row]), int(one)) for one in (turned[row], rival))
        if spare and surplus[before] > 0 > surplus[after]:
            surplus.update({before: -1, after: 1})
            turned[row], spare = rival, spare - 1
    return turned


def _without_copies(
    certificate: TrainedCertificate, outcomes: Outcomes, originals: Array | None
) -> Recount | None:
    if originals is None or originals.all():
        return None
    rule, others, n = rule_of(certificate.bound), outcomes.of(originals), certificate.n

    def formula(errors: float, rows: int) -> float:
        smaller = certificate.model_copy(update={"errors": errors, "n": rows})
        return rule.claims(smaller, others)[0].value

    errors, rows = float(others.losses.sum()), len(others.losses)
    value = other_value(formula, errors, rows, rule.fewest)
    return Recount(n, certificate.errors, certificate.value, n - rows, errors, value)


def _side_nats(certificate: TrainedCertificate) -> float:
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
