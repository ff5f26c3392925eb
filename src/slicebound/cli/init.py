"""`slicebound init`."""

import argparse
import shutil
from pathlib import Path
from typing import Any

from slicebound.execution.locations import DEFAULT_CONFIG, workflow_folder

STARTER_FILES = (DEFAULT_CONFIG, "config/schema.json", "profiles/*/*")


def add_commands(commands: Any) -> None:
    init = commands.add_parser("init", help="write a starter config and profiles")
    init.add_argument("folder", nargs="?", type=Path, default=Path())
    init.set_defaults(action=_init)


def _init(options: argparse.Namespace) -> int:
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
