"""`slicebound verify`."""

from argparse import ArgumentParser, Namespace

from slicebound.cli import flags

SUMMARY = "check every file of the store"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--repair", action="store_true", help="remove bad files and what follows")
    flags.add_store(parser)


def main(options: Namespace) -> int:
    from slicebound.store import lock, maintenance

    store = flags.store_of(options)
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
