"""`slicebound verify` and `slicebound prune`."""

import argparse
from pathlib import Path
from typing import Any

from slicebound.config.load import read_file
from slicebound.execution.locations import DEFAULT_CONFIG
from slicebound.store import lock, maintenance


def add_commands(commands: Any) -> None:
    verify = commands.add_parser("verify", help="check every file of the store")
    verify.add_argument("--repair", action="store_true", help="remove bad files and what follows")
    verify.set_defaults(action=_verify)
    prune = commands.add_parser("prune", help="list the files that no result uses")
    prune.add_argument("--delete", action="store_true", help="delete them")
    prune.add_argument(
        "--forget",
        action="append",
        default=[],
        type=Path,
        metavar="RESULTS",
        help="treat this results folder as deleted",
    )
    prune.set_defaults(action=_prune)
    for command in (verify, prune):
        where = command.add_mutually_exclusive_group()
        where.add_argument("--store", type=Path, help="the store; by default the config's")
        where.add_argument("--configfile", type=Path, help=f"by default {DEFAULT_CONFIG}")


def _store(options: argparse.Namespace) -> Path:
    if options.store:
        return options.store
    path = options.configfile or Path(DEFAULT_CONFIG)
    config = read_file(path) if options.configfile or path.exists() else {}
    return Path(str(config.get("store", "store"))).expanduser()


def _verify(options: argparse.Namespace) -> int:
    store = _store(options)
    held = lock.acquire(store) if options.repair and store.is_dir() else None
    findings = maintenance.verify(store)
    print(*findings.problems.values(), sep="\n", end="\n" * bool(findings.problems))
    print(f"Checked {findings.checked} files in {store}: {len(findings.problems)} with problems.")
    if held is None:
        if findings.removable:
            print(
                f"Add --repair to remove {len(findings.removable)} files, bad or derived from one."
            )
        return 1 if findings.problems else 0
    for name in sorted(findings.removable):
        (store / name).unlink()
        print(f"removed {store / name}")
    held.release()
    if findings.removable:
        print("Run the workflow again to recompute them.")
    return 1 if findings.problems.keys() - findings.removable else 0


def _prune(options: argparse.Namespace) -> int:
    store = _store(options)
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
