"""`slicebound archive` and `slicebound redraw`."""

import argparse
import uuid
from contextlib import chdir
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import ZIP_DEFLATED, ZipFile, is_zipfile

from slicebound.errors import InputError
from slicebound.execution.locations import DEFAULT_CONFIG

if TYPE_CHECKING:
    from slicebound.results.archive.contents import Members

# The zip file's comment, by which we know that a file is ours to replace.
MARK = b"slicebound archive"


def add_commands(commands: Any) -> None:
    archive = commands.add_parser("archive", help="pack results, with all behind them, in a zip")
    archive.add_argument("--out", type=Path, required=True, metavar="FILE.zip")
    archive.set_defaults(action=_archive)
    redraw = commands.add_parser("redraw", help="draw the figures again from the tables alone")
    redraw.add_argument("--out", type=Path, required=True, metavar="FOLDER")
    redraw.set_defaults(action=_redraw)
    for command in (archive, redraw):
        add = command.add_argument
        add("--configfile", type=Path, metavar="FILE", help=f"by default {DEFAULT_CONFIG}")
        add("--directory", type=Path, default=Path(), help="where the config was run")


def _archive(options: argparse.Namespace) -> int:
    from slicebound.results.archive.contents import gathered

    out, configfile = options.out.absolute(), _configfile(options)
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


def _redraw(options: argparse.Namespace) -> int:
    from slicebound.results.archive.redrawing import redraw

    out, configfile = options.out.absolute(), _configfile(options)
    with chdir(options.directory):
        count, warnings = redraw(configfile, out)
    for warning in warnings:
        print(f"Warning: {warning}")
    print(f"Wrote {count} files to {options.out}/.")
    return 0


def _configfile(options: argparse.Namespace) -> Path:
    path = options.configfile or options.directory / DEFAULT_CONFIG
    return path if options.directory == Path() else path.absolute()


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
