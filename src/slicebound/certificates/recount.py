"""Check a certificate whose model was trained here: draw its rows again, and run the model."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from slicebound import registry, seeding
from slicebound.bounds.population import held_out_factor, held_out_risk
from slicebound.bounds.quantization import integer_length
from slicebound.certificates import versions
from slicebound.certificates.comparison import (
    DOUBLE,
    SINGLE,
    MismatchError,
    same,
    same_claims,
    same_file,
)
from slicebound.certificates.conditions import copies_note, tries
from slicebound.certificates.draws import Draws
from slicebound.certificates.experiment import TrainedCertificate
from slicebound.certificates.folder import HELD_OUT, Folder, row_list
from slicebound.certificates.kind import Checked, Given
from slicebound.certificates.model import CertifiedModel
from slicebound.certificates.parts import Parts
from slicebound.certificates.rule import Price, rule_of
from slicebound.certificates.sample import Sample, find_sample
from slicebound.claims.flags import flags_of, is_refuted, refutes_bits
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
from slicebound.models.custom.state import listed
from slicebound.models.settling import settled
from slicebound.projections.subspace import Subspace
from slicebound.records import Array, Points
from slicebound.store.layout import FACTORS
from slicebound.tables.copies import Recount, is_repeated, other_value

PARTS = {"training": "train", "held-out": "held_out", "test": "test"}
# How far another processor's rounding may move a language model's figures.
BITS = 2e-4


def recount(folder: Folder, given: Given) -> Checked:
    parts = Parts(folder, given.run_code)
    certificate, model = parts.certificate, CertifiedModel(parts)
    bound, settings = certificate.bound, certificate.config.model_dump()
    rule, draws = rule_of(bound), Draws(folder)
    sample = find_sample(parts, model, draws, given.data, given.test)
    source, part = sample.source, PARTS[rule.rows(settings)]
    counted = sample.training if part == "train" else source.unseen_parts[part]
    same("`n`", certificate.n, counted.shape[0])
    same("`delta`", certificate.delta, certificate.asked.delta)
    same("`options`", certificate.options, tries(bound, settings) * len(certificate.kinds))
    # Where all that varies is rounded in float64, every machine counts the very same errors.
    exact = model.in_float64 and not model.encoder and "factory" not in settings["data"]
    outcomes, notes = _confirmed_outcomes(model, counted, exact)
    notes += _restored_numbers(parts, draws, on_training_rows=bool(rule.price))
    nats = 0.0
    if rule.price:
        price = rule.price(certificate, folder.arrays)
        nats = price.nats + _side_nats(certificate)
        # The bound is about these weights, so no error may hide in the last digits of the others.
        if not np.array_equal(paid := _paid_for(parts, price, draws), folder.arrays["weights"]):
            model.network = parts.module(paid)
            notes += [one for one in _confirmed_outcomes(model, counted)[1] if one not in notes]
    same("`nats`", certificate.nats, nats, DOUBLE * max(1, abs(nats)))
    if sample.dataset and part != "train":
        by = sample.dataset.test_subgroups if part == "test" else sample.dataset.subgroups
        outcomes = replace(outcomes, by=tuple(one.of(counted.rows) for one in by))
    _confirm_claims(certificate, sample, outcomes)
    loss = registry.build("loss", certificate.config.data.loss)
    baseline = loss.constant_risk(counted.y if part == "test" else source.targets)
    baseline = outcomes.texts.guessing if outcomes.texts else baseline
    if certificate.format_version > 1:
        same("`baseline`", certificate.baseline, baseline, DOUBLE)
        same("`confusion`", certificate.confusion, None if part == "train" else confusion(outcomes))
        held_out = source.held_out.rows if source.held_out else None
        places = sample.dataset.places if sample.dataset else None
        same_file(certificate, HELD_OUT, row_list(held_out, places))
    if copies := _without_copies(certificate, outcomes, source.originals(part)):
        notes.append(copies_note(copies, bound, settings, bool(certificate.class_names)))
    # The test risk of generated data is not drawn again.
    others = () if part == "test" else source.unseen_parts.values()
    flags = flags_of(certificate.value, baseline, repeated=is_repeated(source.copies(part), copies))
    if any(_refutes(model, points) for points in others):
        raise MismatchError("The model's error on other rows is above the bound, beyond chance.")
    if certificate.format_version > 1:
        # These two can come from other runs, and from points that are not drawn again.
        flags += [flag for flag in certificate.flags if flag in ("diverged", "refuted")]
        if odd := sorted({*flags} ^ {*certificate.flags}):
            raise MismatchError(f"Its `flags` differ from those of the data, in `{odd[0]}`.")
    warnings = []
    if sample.dataset and "path" in settings["data"] and certificate.config.sampling.trains_once:
        warnings = dependence.warnings(sample.dataset, Division(certificate.seed), part != "test")
    return Checked(certificate, flags, notes, warnings, draws.trusted)


def _restored_numbers(parts: Parts, draws: Draws, on_training_rows: bool) -> list[str]:
    """Held-out rows judge any model. Training rows judge only one that was not made from them."""
    notes = []
    for owner, names in parts.restored.items():
        what = f"the {owner}'s {listed(names)}"
        if on_training_rows:
            libraries = versions.differing(parts.certificate).keys()
            draws.differs(what, is_explained=bool(libraries & {"numpy", "torch"}))
        notes.append(f"The code gives other numbers here for {what}, so the folder's were used.")
    return notes


def _confirm_claims(certificate: TrainedCertificate, sample: Sample, outcomes: Outcomes) -> None:
    claims, table = rule_of(certificate.bound).claims(certificate, outcomes), sample.source.table
    if table and (untested := sample.sampling.untested_rows(certificate.n)):
        factor, mean = held_out_factor(table.shape[0], untested), certificate.errors / certificate.n
        claims = certificate.claiming(min(1, held_out_risk(mean, claims[0].value, factor)))
    # The betting limit takes each row's loss, which carries the rounding of the model's output.
    tolerance = DOUBLE if certificate.class_names or certificate.format_version == 1 else SINGLE
    tolerance = BITS if outcomes.texts else tolerance
    same("`value`", certificate.value, claims[0].value, tolerance)
    same_claims(certificate.claims, claims, tolerance)


def _refutes(model: CertifiedModel, others: Points) -> bool:
    outcomes, value = _outcomes(model, others), model.certificate.value
    if outcomes.texts:
        return refutes_bits(outcomes.texts, value)
    return is_refuted(value, outcomes.losses.mean(), others.shape[0])


def _outcomes(model: CertifiedModel, points: Points) -> Outcomes:
    if model.tuned and model.certificate.config.data.is_language:
        return Outcomes.of_texts(model.tuned.texts(model.weights, points.x))
    outputs = model.outputs(points.x)
    if scale := model.certificate.error_scale:
        return Outcomes(clipped_squared(points.y, outputs[:, 0], scale))
    return Outcomes(wrong(points.y, _classes(outputs, model.margin)))


def _classes(outputs: Array, margin: float) -> Array:
    return predicted_classes(settled(outputs, margin).T)


def _confirmed_outcomes(
    model: CertifiedModel, counted: Points, exact: bool = False
) -> tuple[Outcomes, list[str]]:
    """The outcomes, if they give the claimed `errors`, and a note if a row had to be turned."""
    certificate, labels = model.certificate, counted.y
    if not model.class_names:
        outcomes = _outcomes(model, counted)
        tolerance = (BITS if outcomes.texts else SINGLE) * certificate.n
        same("`errors`", certificate.errors, float(outcomes.losses.sum()), tolerance)
        return outcomes, []
    outputs = model.outputs(counted.x)
    predictions = own = _classes(outputs, model.margin)
    if not exact:
        predictions = _turned(certificate, _rivals(outputs, model.margin), labels, own)
    same("`errors`", certificate.errors, int(wrong(labels, predictions).sum()))
    note = (
        f"This machine counts {wrong(labels, own).sum():,} errors, since its rounding takes a "
        "row on the very edge of two classes to the other."
    )
    classes = Subsets(certificate.config.data.traits.target, model.class_names, labels)
    outcomes = Outcomes(wrong(labels, predictions), classes, predictions)
    return outcomes, [note] * bool((predictions != own).any())


def _rivals(outputs: Array, margin: float) -> list[list[int]]:
    """Each (row, class) that the rounding of float32 could give. A settled tie is not one."""
    if not margin:
        with np.errstate(invalid="ignore"):
            behind = outputs.max(axis=1, keepdims=True) - outputs
            near = behind < SINGLE * np.abs(outputs).max(axis=1, keepdims=True)
        return np.argwhere(near & (near.sum(axis=1, keepdims=True) > 1)).tolist()
    narrow, wide = (_classes(outputs, margin + change) for change in (-SINGLE, SINGLE))
    rows = np.flatnonzero(narrow != wide).tolist()
    return [[row, int(classes[row])] for row in rows for classes in (narrow, wide)]


def _turned(
    certificate: TrainedCertificate, rivals: list[list[int]], labels: Array, predictions: Array
) -> Array:
    """The predictions of the maker's processor, if they differ from these in very few rows."""

    def cell(label: int, prediction: int) -> object:
        return (label, prediction) if certificate.confusion else label == prediction >= 0

    surplus = Counter(map(cell, labels.tolist(), predictions.tolist()))
    if certificate.confusion:
        surplus.subtract({(label, said): rows for label, said, rows in certificate.confusion.cells})
    else:
        errors = int(certificate.errors)
        surplus.subtract({False: errors, True: certificate.n - errors})
    turned, spare = predictions.copy(), 1 + certificate.n // 10_000
    for row, rival in rivals:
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


def _paid_for(parts: Parts, price: Price, draws: Draws) -> Array:
    """w0 + Θw′, with Θ and w0 held against the seed, so that they cannot hold the data."""
    certificate, model = parts.certificate, parts.model
    kind, size, d = certificate.projection, model.size, certificate.d
    if d > size or (kind == "identity" and d < size):
        raise MismatchError(f"Its `d` does not suit a model of {size:,} weights.")
    check_size("Its Θ", size * d * (kind == "haar"), MAX_ARRAY_VALUES, "values")
    rng = seeding.generator(certificate.seed, "projection", d, 0)
    drawn = registry.load("projection", kind).sample(rng, size, d)
    factors = {
        name: draws.confirmed(FACTORS + name, factor.astype(model.dtype), "the subspace Θ")
        for name, factor in drawn.items()
    }
    offset = None
    if certificate.config.projection.offset:
        start = model.initial_weights(seeding.generator(certificate.seed, "offset", d, 0))
        by_torch = certificate.config.model.name != "mlp"
        offset = draws.confirmed("offset", start, "the initial weights w0", by_torch)
    for name, noise in price.drawn.items():
        draws.confirmed(name, noise, "the posterior's noise")
    subspace = Subspace(kind, factors, size, d, offset)
    weights = subspace.certified_weights(price.coordinates.astype(model.dtype))
    slack = (DOUBLE if certificate.base_files else SINGLE) * np.abs(weights).max()
    if not np.abs(weights - parts.folder.arrays["weights"]).max() <= slack:
        raise MismatchError("Its weights are not those that it pays for.")
    return weights
