"""What a kind of certificate must say of itself, to be read, checked and put into words."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from slicebound import registry
from slicebound.certificates.folder import Folder
from slicebound.certificates.record import Certificate
from slicebound.claims.outcomes import Subsets
from slicebound.data.dataset import Unlabeled
from slicebound.errors import InputError

Record = TypeVar("Record", bound=Certificate)


@dataclass(frozen=True)
class Given:
    """What someone brings to a check: the files of rows, and whether the folder's code may run."""

    data: Path | None = None
    test: Path | None = None
    unlabeled: Path | None = None
    run_code: bool = False


@dataclass(frozen=True)
class Needed:
    """A file of rows that `check` is given after its `flag`, with its `name` if that is known."""

    flag: str
    sha256: str | None
    name: str | None = None


@dataclass(frozen=True)
class Checked:
    """A certificate that holds, with the `flags` that the data gives it here.

    `warnings` tell of rows that look dependent, or that were hard to read. `not_redrawn` names
    the folder's random numbers that this machine's libraries do not give, which are then trusted.
    `on_test` is the same model's certificate from a test file, if the folder holds that too.
    """

    certificate: Certificate
    flags: list[str]
    notes: list[str]
    warnings: list[str] = field(default_factory=list)
    not_redrawn: list[str] = field(default_factory=list)
    on_test: "Checked | None" = None


@dataclass(frozen=True)
class Answers:
    """A certified classifier's predictions for each of a file's rows, with all of its classes.

    `group` names the column whose rows were not independent. If `literal`, 1 and 1.0 are two
    classes, even where only one of them is predicted.
    """

    predictions: Subsets
    group: str | None = None
    literal: bool = False


class Kind(ABC, Generic[Record]):
    """Each kind's module defines one, as `KIND`, and `registry.PARTS` lists that module.

    Attributes:
        record: the fields of its certificate.json.
        needs: the flags of `check` that it can use, of `data`, `test` and `unlabeled`.
    """

    record: type[Record]
    needs: tuple[str, ...] = ("data",)

    @abstractmethod
    def verify(self, certificate: Record, folder: Folder, given: Given) -> Checked:
        """Recompute every claim, and raise MismatchError unless the folder has the same."""

    @abstractmethod
    def basis(self, certificate: Record) -> str:
        """A sentence on what the main claim was computed from."""

    @abstractmethod
    def recomputed(self, certificate: Record) -> str:
        """What `verify` does again, as a list in words."""

    @abstractmethod
    def trusted(self, certificate: Record) -> Iterator[str]:
        """Whole sentences, on what no computation on the folder and the data can show."""

    def unverified(self, certificate: Record) -> Iterator[str]:
        """What a stranger must also believe of whoever made the folder."""
        yield from ()

    def subject(self, certificate: Record) -> str:
        """Which model it is about, for a reader who did not type the command."""
        return ""

    def files(self, certificate: Record) -> Iterator[Needed]:
        """What a stranger must be sent beside the folder."""
        yield Needed("data", certificate.data_sha256)

    def answers(
        self, certificate: Record, folder: Folder, rows: Unlabeled, run_code: bool
    ) -> Answers:
        """What a transfer compares another model with."""
        raise InputError(f"A {certificate.bound} certificate cannot be moved to another model.")


def kind_named(bound: str) -> Kind[Any]:
    return registry.load("certificate", bound).KIND
