"""How the kinds of certificate for a model that was trained here differ from one another."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from slicebound import registry
from slicebound.claims.families import Claim
from slicebound.claims.outcomes import Outcomes
from slicebound.records import Array, Arrays, Settings

# Every summary asks for rules, and the record would load the config's models, which are slow.
if TYPE_CHECKING:
    from slicebound.certificates.experiment import TrainedCertificate


@dataclass(frozen=True)
class Price:
    """The nats that the weights cost, and the coordinates w′ (d,) that are paid for.

    `drawn` has what the seed gives for those of the folder's arrays that must be random.
    """

    nats: float
    coordinates: Array
    drawn: Arrays = field(default_factory=dict)


@dataclass(frozen=True)
class Rule:
    """Such a kind's module defines `KIND = Trained(Rule(...))`.

    Attributes:
        claims: from the outcomes on the counted rows, and a certificate whose `errors`, `n`,
            `nats`, `delta` and `options` have been confirmed.
        tries: what its G must count, as the end of a sentence.
        rows: which rows it counts in an experiment: `training`, `held-out` or `test`.
        fewest: the least number of them.
        price: recomputes what the weights cost, from the folder's arrays.
        evidence: the arrays that `price` needs, from the stored arrays of the certified run.
        trusted: further conditions that no check can verify, as whole sentences.
    """

    claims: Callable[["TrainedCertificate", Outcomes], tuple[Claim, ...]]
    tries: str
    rows: Callable[[Settings], str] = lambda experiment: "training"
    fewest: int = 1
    price: Callable[["TrainedCertificate", Arrays], Price] | None = None
    evidence: Callable[["TrainedCertificate", Arrays], Arrays] = lambda certificate, run: {}
    trusted: tuple[str, ...] = ()


def rule_of(bound: str) -> Rule:
    return registry.load("certificate", bound).KIND.rule
