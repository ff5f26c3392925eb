"""A bound, and its row in bounds.csv."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slicebound.bounds.mutual_information import individual_mi, individual_mi_kl
from slicebound.bounds.supersample import individual_cmi, individual_cmi_kl
from slicebound.claims.families import Claim, claims_about
from slicebound.claims.flags import flags_of
from slicebound.claims.outcomes import Outcomes
from slicebound.data.source import PARTS
from slicebound.records import Array
from slicebound.tables.cell import Cell, Counted, Predictor, Row
from slicebound.tables.copies import Formula, Recount, is_repeated, other_value
from slicebound.tables.information import Bracketed, Information, join_flags
from slicebound.tables.intervals import Interval, over_projections, standard_errors
from slicebound.tables.refutation import mean_is_refuted, widened
from slicebound.tables.study import loss_named

# No event in m trials puts their rate below 3/m, with 95% confidence.
FEW_ERRORS = 3
# Only the certificates of a table that is the sample have these.
COPY_COLUMNS = ("copies", "other_errors", "other_value")

Certifying = Callable[[float, float, int, float, int], float]
"""A certificate's value, from the training risk, the nats, n, δ and G."""


@dataclass(frozen=True)
class Evidence:
    """What a certificate is computed from: the summed loss on some rows, and nats to pay.

    `formula` gives its value on other rows, if they are `fewest` or more. Where it rests on
    each row's `outcomes`, it lists its `claims`.
    """

    rows: Counted
    errors: float
    formula: Formula
    nats: float = 0
    fewest: int = 1
    claims: tuple[Claim, ...] = ()
    outcomes: Outcomes | None = None


@dataclass(frozen=True)
class Bound:
    """A bound on the gap to μ, or on the test risk.

    Attributes:
        estimate: the information that it rests on, if any.
        levels: the grid behind it, if its predictor is not itself quantized.
        held_out: whether it already speaks of a random split's held-out rows.
    """

    name: str
    predictor: Predictor
    interval: Interval
    guarantee: str = "analytic"
    quantity: str = "gap"
    side: str = "absolute"
    estimate: Bracketed | None = None
    rate: float = np.nan
    distortion: float = np.nan
    levels: int | None = None
    flags: Collection[str] = ()
    held_out: bool = False
    evidence: Evidence | None = None


def risk_bound(name: str, predictor: Predictor, interval: Interval, guarantee: str) -> Bound:
    """`interval` is that of `Cell.test_risk_bound`."""
    return Bound(name, predictor, interval.clip(0, 1), guarantee, "risk", "upper", held_out=True)


def certified(name: str, predictor: Predictor, value: float, evidence: Evidence) -> Bound:
    """A certificate for projection 0, run 0: chosen in advance, so never the best of several."""
    return replace(risk_bound(name, predictor, Interval(value), "certified"), evidence=evidence)


def from_training_rows(
    cell: Cell, name: str, predictor: Predictor, nats: float, formula: Certifying, fewest: int = 1
) -> Bound:
    terms, counts_errors = cell.study.certificate, loss_named(predictor.loss).counts_errors
    assert terms is not None

    def value(errors: float, n: int) -> float:
        return formula(errors / n, nats, n, terms.delta, terms.options)

    total = min(float(cell.of_certified_run(predictor, "train_risk")), 1) * cell.n
    errors = round(total) if counts_errors else total
    rows = Counted("train", cell.n, cell.constant_risk)
    limit = cell.test_risk_bound(errors / cell.n, value(errors, cell.n))
    return certified(name, predictor, limit, Evidence(rows, errors, value, nats, fewest))


def row_by_row(
    cell: Cell, rows: Counted, outcomes: Outcomes, originals: Array, nats: float = 0
) -> Evidence:
    """The evidence of each row's outcome. `originals` (m,) marks the rows that are no copies."""
    terms = cell.study.certificate
    assert terms is not None
    delta, per_class = terms.delta * terms.shares, terms.target is not None
    options = terms.shares * (terms.options if rows.part == "train" else terms.holdout_options)
    about = partial(claims_about, delta=delta, options=options, per_class=per_class, nats=nats)
    return Evidence(
        rows,
        outcomes.losses.sum().item(),
        lambda errors, n: about(outcomes.of(originals))[0].value,
        nats,
        claims=about(outcomes),
        outcomes=outcomes,
    )


def resting_on(estimate: Bracketed, bound: Bound) -> Bound:
    """The bound with its estimate's label, flags and guarantee."""
    guarantee = "analytic" if estimate.is_valid else "estimate"
    return replace(bound, estimate=estimate, guarantee=guarantee, flags=estimate.raised)


def by_projection(
    estimate: Information, formula: Callable[[int, Array], float]
) -> tuple[Array, Array]:
    """A bound's value for each Θ, and the error that the estimate's own error gives it.

    `formula` takes a projection's number and its raw estimates, one for each index.
    """
    shifts = np.sqrt(np.mean(estimate.stderr**2, axis=1) / estimate.mi.shape[1])
    values, errors = [], []
    for number, (mi, shift) in enumerate(zip(estimate.mi, shifts, strict=True)):
        values.append(formula(number, mi))
        spread = formula(number, mi + shift) - formula(number, mi - shift) if shift > 0 else shift
        if spread == 0 and shift > 0:
            # An estimate far below 0 is clipped on both sides, which would make it look certain.
            spread = formula(number, mi.clip(0) + 2 * shift) - values[-1]
        errors.append(abs(spread) / 2)
    return np.array(values), np.array(errors)


def estimated_gaps(cell: Cell, estimate: Information) -> tuple[Array, Array]:
    """`by_projection` for the bound on the gap. Information about bits needs its own formula."""
    formula = individual_mi if cell.study.sampling.redraws_points else individual_cmi
    return by_projection(estimate, lambda _, mi: formula(mi.clip(0)))


def estimated_risk(cell: Cell, estimate: Information, train: Array) -> Interval:
    """A bound on the test risk, from the training risks `train` (projection, run)."""
    return over_projections(*risk_by_projection(cell, estimate, train, on_test_rows=True))


def risk_by_projection(
    cell: Cell, estimate: Information, train: Array, on_test_rows: bool
) -> tuple[Array, Array]:
    """`by_projection` for the bound on the risk, under μ or `on_test_rows`."""
    formula = individual_mi_kl if cell.study.sampling.redraws_points else individual_cmi_kl

    def value(risk: float, mi: Array) -> float:
        limit = formula(risk, mi.mean().clip(0))
        return cell.test_risk_bound(risk, limit) if on_test_rows else limit

    train = train[: len(estimate.mi)]
    means, shifts = train.mean(axis=1), np.nan_to_num(standard_errors(train))
    # A few errors among all training points say little of their rate, and none show no scatter.
    points = train.shape[1] * cell.n
    shifts = np.where(
        means * points < FEW_ERRORS**2, np.maximum(shifts, FEW_ERRORS / points), shifts
    )
    values, errors = by_projection(estimate, lambda number, mi: value(means[number], mi))
    # kl⁻¹ is steep in a small training risk, so that risk's error goes through the formula too.
    low, high = (
        np.array(list(map(value, (means + side * shifts).clip(0, 1), estimate.mi)))
        for side in (-1, 1)
    )
    return values, np.hypot(errors, (high - low) / 2)


def bound_row(cell: Cell, bound: Bound) -> Row:
    bound = _for_held_out_rows(cell, bound)
    projections = len(bound.estimate.mi) if bound.estimate else cell.projections
    if not cell.has_intervals(projections):
        bound = replace(bound, interval=Interval(bound.interval.value))
    predictor, value = bound.predictor, bound.interval.value
    rows, recount = bound.evidence.rows if bound.evidence else cell, _recount(cell, bound)
    useless = rows.constant_risk if bound.quantity == "risk" else 1
    copies = cell.copies[bound.evidence.rows.part if bound.evidence else "train"]
    raised = flags_of(
        value,
        useless if predictor.largest_loss == 1 or bound.evidence else np.inf,
        _witnesses(cell, bound),
        diverged=bool(cell.runs["diverged"].any()),
        repeated=is_repeated(copies, recount),
    )
    flags = {*bound.flags, *raised, *["refuted"] * _mean_is_refuted(cell, bound)}
    row = cell.key(predictor.levels or bound.levels) | _evidence_columns(cell, bound)
    row |= {name: getattr(recount, name) for name in COPY_COLUMNS} if recount else {}
    return row | {
        "bound": bound.name,
        "estimator": bound.estimate.label if bound.estimate else None,
        "predictor": predictor.name,
        "loss": predictor.loss,
        "quantity": bound.quantity,
        "side": bound.side,
        "guarantee": bound.guarantee,
        "value": value,
        "ci_low": bound.interval.low,
        "ci_high": bound.interval.high,
        "rate": bound.rate,
        "distortion": bound.distortion,
        "flag": join_flags(flags),
    }


def claims_of(cell: Cell, bound: Bound) -> tuple[Claim, ...]:
    """None unless it is a certificate. Their δ is that of all kinds, which G is to divide."""
    if (evidence := bound.evidence) is None or (terms := cell.study.certificate) is None:
        return ()
    quantity = "error" if loss_named(bound.predictor.loss).counts_errors else "loss"
    n, value, delta = (
        int(evidence.rows.size),
        float(bound.interval.value),
        terms.delta * terms.shares,
    )
    main = Claim(quantity, None, None, "at_most", value, evidence.errors / n, n, delta)
    return evidence.claims or (main,)


def _recount(cell: Cell, bound: Bound) -> Recount | None:
    if (evidence := bound.evidence) is None or not cell.has(bound.predictor, "other_losses"):
        return None
    rows, value = evidence.rows, bound.interval.value
    size, copies = int(rows.size), cell.copies[rows.part].count
    if not copies:
        return Recount(size, evidence.errors, value, 0, evidence.errors, value)
    errors = float(cell.of_certified_run(bound.predictor, "other_losses")[PARTS.index(rows.part)])
    other = other_value(evidence.formula, errors, size - copies, evidence.fewest)
    return Recount(size, evidence.errors, value, copies, errors, other)


def _evidence_columns(cell: Cell, bound: Bound) -> Row:
    if bound.evidence is None:
        return {}
    return {
        "counted": int(bound.evidence.rows.size),
        "errors": bound.evidence.errors,
        "nats": bound.evidence.nats,
        "own_train_risk": float(cell.of_certified_run(bound.predictor, "train_risk")),
        "vacuous_from": bound.evidence.rows.constant_risk,
    }


def _witnesses(cell: Cell, bound: Bound) -> list[tuple[float, float]]:
    """The certified run's risk on each set of rows that could refute it, and their number."""
    is_judged = cell.study.bounded and cell.has(bound.predictor, "test_risk")
    if bound.guarantee != "certified" or not is_judged:
        return []
    witnesses = [(cell.measured(bound.predictor, "test_risk")[0, 0], cell.test_size)]
    # A test set's own certificate is about its own law, of which held-out rows say nothing.
    if cell.held_out and not (bound.evidence and bound.evidence.rows is cell.test_set):
        risk = cell.measured(bound.predictor, "held_out_risk")[0, 0]
        witnesses.append((risk, cell.held_out.size))
    return witnesses


def _mean_is_refuted(cell: Cell, bound: Bound) -> bool:
    """For a bound on an expectation. An estimate claims nothing, and has flags of its own."""
    if bound.guarantee in ("estimate", "certified") or not cell.has(bound.predictor, "test_risk"):
        return False
    train, test = (cell.measured(bound.predictor, name) for name in ("train_risk", "test_risk"))
    interval = bound.interval
    measured = test if bound.quantity == "risk" else test - train
    measured = measured[: len(bound.estimate.mi)] if bound.estimate else measured
    if not cell.study.sampling.redraws_points:
        # The runs of one projection share their points, so they count as one measurement.
        measured = measured.mean(axis=1)[None]
    if bound.side == "lower":
        return mean_is_refuted(widened(-interval.value, -interval.low), -measured)
    signs = (1, -1) if bound.side == "absolute" else (1,)
    highest = widened(interval.value, interval.high)
    return any(mean_is_refuted(highest, sign * measured) for sign in signs)


def _for_held_out_rows(cell: Cell, bound: Bound) -> Bound:
    """Under random splits the test risk is the held-out one, whose gap is N/(N − n) as large."""
    factor = 1.0 if bound.held_out else cell.gap_factor
    return replace(
        bound,
        interval=bound.interval.map(lambda gap: factor * gap),
        rate=factor * bound.rate,
        distortion=factor * bound.distortion,
    )
