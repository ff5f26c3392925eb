"""`slicebound init`."""

import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from slicebound.execution.locations import DEFAULT_CONFIG, workflow_folder

STARTER_FILES = (DEFAULT_CONFIG, "config/schema.json", "profiles/*/*")

SUMMARY = "write a starter config and profiles"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path())


def main(options: Namespace) -> int:
    source = workflow_folder()
    for path in (path for pattern in STARTER_FILES for path in sorted(source.glob(pattern))):
        target = options.folder / path.relative_to(source)
        if target.exists():
            print(f"kept  {target}")
        elif path.is_file():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, target)
            print(f"wrote {target}")
    print(f"In {options.folder.resolve()}, edit {DEFAULT_CONFIG} and then run: slicebound run")
    return 0
