"""`slicebound prune`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from slicebound.cli import flags

SUMMARY = "list the files that no result uses"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--delete", action="store_true", help="delete them")
    parser.add_argument(
        "--forget",
        action="append",
        default=[],
        type=Path,
        metavar="RESULTS",
        help="treat this results folder as deleted",
    )
    flags.add_store(parser)


def main(options: Namespace) -> int:
    from slicebound.store import lock, maintenance

    store = flags.store_of(options)
    held = lock.acquire(store) if options.delete and store.is_dir() else None
    usage = maintenance.usage(store, options.forget)
    total = 0.0
    for path in usage.unused:
        megabytes = path.stat().st_size / 1e6
        total += megabytes
        print(f"{megabytes:10.2f} MB  {path}")
        if held is not None:
            path.unlink()
    for folder in usage.unreachable:
        print(f"Keeping the files of {folder}, which cannot be seen; --forget releases them.")
    amount = f"{len(usage.unused)} files, {total:.2f} MB"
    if held is None:
        print(f"No result uses {amount}." + " Add --delete to remove them." * bool(usage.unused))
    else:
        held.release()
        print(f"Deleted {amount}.")
    return 0
