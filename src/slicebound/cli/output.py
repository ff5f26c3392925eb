"""The folder that `certify`, `tune` and `transfer` write, and the sentences that end them."""

import shlex
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from slicebound.certificates import folder, statement
from slicebound.certificates.record import Certificate
from slicebound.cli.messages import in_flags
from slicebound.errors import InputError
from slicebound.results.folders import kept_name, replace_folder
from slicebound.wording import wrapped


def check_replaceable(out: Path, needed: list[Path | None]) -> None:
    """Before any work, so that none is wasted."""
    out = out.resolve()
    holds_others = out.exists() and (not out.is_dir() or any(out.iterdir()))
    if holds_others and not (out / folder.RECORD).exists():
        raise InputError(f"{out} exists, and holds no certificate. Give --out a new folder.")
    inside = [path for path in needed if path and path.resolve().is_relative_to(out)]
    for path in inside or [Path.cwd()] * Path.cwd().is_relative_to(out):
        raise InputError(f"{out} is replaced whole, and {path} is in it. Give --out a new folder.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        TemporaryDirectory(dir=out.parent).cleanup()
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Choose another --out.") from error


def write(out: Path, files: folder.Files) -> Path | None:
    """An earlier folder that differs is moved aside, and its new name is returned."""
    out = out.resolve()
    earlier = {path.relative_to(out).as_posix(): path for path in out.rglob("*") if path.is_file()}
    same = all(path.read_bytes() == files.get(name) for name, path in earlier.items())
    kept = None if same else kept_name(out)
    replace_folder(out, files, kept)
    return kept


def uses(options: Namespace) -> list[list[object]]:
    """The commands that take the model which a command with these options has trained."""
    test = ["--test", options.test] if options.test else []
    return [["predict", options.out, "FILE"], ["check", options.out, "--data", options.data, *test]]


def closing(
    certificate: Certificate,
    warnings: Sequence[str],
    remarks: Sequence[str],
    kept: Path | None,
    where: str,
    commands: Sequence[Sequence[object]],
    on_test: Sequence[tuple[Certificate, Sequence[str]]] = (),
) -> str:
    """`remarks` follow the main claim, `where` tells of the folder, and `commands` come next.

    `on_test` may hold the same model's certificate from a test file, with its remarks.
    """
    if certificate.delta > 0.5:
        warnings = [
            *warnings,
            "--delta is the chance of being wrong. For 95% confidence, give 0.05.",
        ]
    paragraphs = [wrapped(f"Warning: {in_flags(one)}") for one in warnings]
    paragraphs.append(statement.claimed(certificate, certificate.flags, remarks))
    paragraphs.append(wrapped(" ".join(trusted := [*statement.trusted(certificate)])))
    for second, own in on_test:
        opening = "The test file gives a second certificate, and the two hold together."
        paragraphs.append(statement.claimed(second, second.flags, own, opening, explains=False))
        paragraphs.append(
            wrapped(" ".join(at for at in statement.trusted(second) if at not in trusted))
        )
    if kept:
        earlier = f"The earlier certificate is in {kept}. Picking between them is a try."
        paragraphs.append(wrapped(earlier))
    typed = [f"  slicebound {shlex.join(map(str, command))}" for command in commands]
    return "\n".join(["\n\n".join([*paragraphs, wrapped(where)]), *typed])
