"""`slicebound certify`: run the candidates as the workflow's jobs, and keep the best."""

import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import chdir, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from slicebound.certificates import folder
from slicebound.certificates.experiment import TrainedCertificate
from slicebound.cli import output
from slicebound.cli.certify import candidates
from slicebound.cli.certify.request import task_of
from slicebound.cli.messages import errors_in_flags, few_groups, group_hint, in_flags
from slicebound.cli.stopping import stoppable
from slicebound.config.load import validate
from slicebound.config.writing import as_yaml
from slicebound.errors import SliceboundError
from slicebound.execution.direct import compute_all
from slicebound.execution.launch import run_workflow
from slicebound.figures.results import Results
from slicebound.plan.build import PROBE_CACHE, Plan, build_plan
from slicebound.plan.inspection import Inspection
from slicebound.plan.probe.answers import answer
from slicebound.plan.probing import answered_by
from slicebound.records import Settings
from slicebound.results.export import certificate_files
from slicebound.results.summary.certificates import about_copies, largest_term
from slicebound.store import artifact
from slicebound.wording import wrapped

CONFIG = "config.yaml"
HEADING = """\
# Written by `slicebound certify`. Run it with `slicebound run --configfile config.yaml`, from a
# copy outside this folder. Each further model that you try must be counted in every `options`.
"""
NOTHING_KEPT = "Nothing was certified. To keep the logs and the finished steps, add --work FOLDER."
ENDINGS = {True: "Nothing was certified.", False: NOTHING_KEPT}
Executor = Callable[[Plan], None]
"""Computes the plan's tables, in the working directory, where its config is."""


@dataclass(frozen=True)
class Choice:
    """The best candidate's name, its row of bounds.csv, and the files of its folder.

    `warnings` are those of its plan and of its jobs, each once.
    """

    name: str
    row: pd.Series
    files: folder.Files
    plan: Plan
    warnings: list[str]


def certify(options: Namespace) -> str:
    """Write the folder, and return the sentences that end the command."""
    task, out = task_of(options), options.out.resolve()
    output.check_replaceable(out, [options.data, options.test, options.work])
    here, is_kept = Path.cwd(), options.work is not None
    with stoppable(ENDINGS[is_kept]), TemporaryDirectory(prefix="slicebound-") as temporary:
        work = here / (options.work or temporary)
        work.mkdir(parents=True, exist_ok=True)
        with chdir(work), nullcontext() if is_kept else answered_by(answer):
            with group_hint(options.group):
                config = config_for(task)
            path = Path(temporary, CONFIG)
            path.write_text(HEADING + as_yaml(config), encoding="utf-8")
            further = {CONFIG: path.read_bytes()}
            choice = choose(config, lambda plan: _compute(plan, path, here, is_kept), further)
        kept = output.write(out, choice.files)
    return _closing(choice, options, kept)


def config_for(task: candidates.Task) -> Settings:
    """The data is read once to count its rows, which sets the split and the epochs."""
    has_test_set = "test_path" in task.sections["data"]
    with errors_in_flags():
        trial = validate(candidates.config(task, candidates.SMALL_TABLE, has_test_set))
        facts = Inspection(trial, next(iter(trial.experiments)), PROBE_CACHE).data_facts
    return candidates.config(
        task, facts.independent_rows, facts.has_test_set, facts.features + facts.outputs
    )


def choose(config: Settings, execute: Executor, further: folder.Files | None = None) -> Choice:
    """The lowest certificate. A flagged one is still returned, to be reported as it is."""
    with errors_in_flags():
        plan = build_plan(validate(config))
    execute(plan)
    rows = {}
    for name, experiment in plan.experiments.items():
        files = artifact.read(plan.store / experiment.tables)[1]
        bounds = Results.parse(files, experiment.size).bounds
        rows[name] = bounds[bounds["guarantee"] == "certified"].iloc[0]
    name = min(rows, key=lambda name: (rows[name]["flag"] != "", rows[name]["value"]))
    made = certificate_files(plan, name, rows[name], further)
    return Choice(name, rows[name], made, plan, stored_warnings(plan, name))


def stored_warnings(plan: Plan, name: str) -> list[str]:
    """Those of an experiment's plan and of its finished jobs, each once."""
    chosen = plan.experiments[name]
    return [*dict.fromkeys([*chosen.warnings, *plan.stored_warnings(plan.behind([chosen.tables]))])]


def _compute(plan: Plan, config: Path, started_in: Path, is_kept: bool) -> None:
    """Snakemake serves only work that `is_kept`, which has logs and can be resumed."""
    data, work = next(iter(plan.experiments.values())).notes[0], Path.cwd()
    print(f"{wrapped(data)}\nTraining {len(plan.experiments)} candidates.", file=sys.stderr)
    tables = [str(plan.store / experiment.tables) for experiment in plan.experiments.values()]
    try:
        if is_kept:
            # Messages name each log from where the command was typed.
            with chdir(started_in):
                run_workflow(config, work, targets=tables, warns=False)
        else:
            compute_all(plan.up_to_tables(), plan.store)
    except SliceboundError as error:
        raise SliceboundError(in_flags(f"{error}\n{ENDINGS[is_kept]}")) from None


def _closing(choice: Choice, options: Namespace, kept: Path | None) -> str:
    out = options.out
    certificate = folder.read(out).certificate
    assert isinstance(certificate, TrainedCertificate)
    result = []
    if "vacuous" in certificate.flags:
        result.append(largest_term(choice.row, certificate.config.model_dump()))
    result += about_copies(choice.row, certificate.config.model_dump(), not certificate.units)
    tried = choice.plan.experiments
    features = certificate.config.features
    on = f", on the features of {certificate.encoder or features.name}" if features else ""
    result.append(f"The model is `{choice.name}`, the best of {len(tried)} candidates{on}.")
    warnings = [*choice.warnings, *few_groups(options.group, certificate.n)]
    where = f"The model, its certificate and the {CONFIG} that made it are in {out}."
    return output.closing(certificate, warnings, result, kept, where, output.uses(options))
