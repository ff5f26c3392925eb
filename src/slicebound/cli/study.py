"""What `plan` and `status` share: the config that a run with the same options would use."""

import argparse
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path

from slicebound.config import load
from slicebound.config.schema import Config
from slicebound.execution.locations import default_config
from slicebound.pipeline import adapter
from slicebound.pipeline.arguments import check_config
from slicebound.plan.build import build_plan
from slicebound.plan.inventory import Inventory


@dataclass(frozen=True)
class Study:
    config: Config
    held: Inventory

    @property
    def results(self) -> Path:
        return Path(adapter.results_folder(self.config.pathvars))


@contextmanager
def opened(options: argparse.Namespace) -> Iterator[Study]:
    """Inside, the working directory is that of the run."""
    check_config(options)
    files = [path.absolute() for path in options.configfile]
    with chdir(options.directory):
        raw = adapter.read_config(files, options.config)
        if "experiments" not in raw:
            raw = adapter.read_config([default_config(), *files], options.config)
        config = load.validate(raw)
        yield Study(config, Inventory(build_plan(config)))
