"""`slicebound archive`."""

import uuid
from argparse import ArgumentParser, Namespace
from contextlib import chdir
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZIP_DEFLATED, ZipFile, is_zipfile

from slicebound.cli import flags
from slicebound.errors import InputError

if TYPE_CHECKING:
    from slicebound.results.archive.contents import Members

# The zip file's comment, by which we know that a file is ours to replace.
MARK = b"slicebound archive"

SUMMARY = "pack results, with all behind them, in a zip"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.zip")
    flags.add_finished_run(parser)


def main(options: Namespace) -> int:
    from slicebound.results.archive.contents import gathered

    out, configfile = options.out.absolute(), flags.configfile_of(options)
    if out.exists() and not _is_ours(out):
        raise InputError(f"{options.out} exists, and is no archive of ours. Choose another --out.")
    with chdir(options.directory):
        contents = gathered(configfile)
        _write(out, contents.members)
    for warning in contents.warnings:
        print(f"Warning: {warning}")
    print(
        f"Wrote {options.out} ({out.stat().st_size / 1e6:,.1f} MB): the config, the results, "
        f"{contents.stored} files of the store and {contents.own} of yours.\n"
        "It holds the training data, so share it only where the data may go."
    )
    return 0


def _is_ours(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        return archive.comment == MARK


def _write(out: Path, members: "Members") -> None:
    """Nothing appears at `out` until all of it is written."""
    out.parent.mkdir(parents=True, exist_ok=True)
    partial = out.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with ZipFile(partial, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as file:
            file.comment = MARK
            for name, content in members.items():
                if isinstance(content, Path):
                    file.write(content, name)
                else:
                    file.writestr(name, content)
        partial.replace(out)
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror} ({error.filename}).") from error
    finally:
        partial.unlink(missing_ok=True)
