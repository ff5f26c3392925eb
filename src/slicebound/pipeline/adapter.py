"""What slicebound assumes about Snakemake's internals, with `listener` and `slurm_arrays`.

Each use stands under one of the `guards`: `needed` if results depend on it, or else `optional`.
"""

import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path
from subprocess import CalledProcessError
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any, Protocol

import yaml

from slicebound.config import merged, yaml_file
from slicebound.errors import InputError
from slicebound.pipeline.guards import needed, optional
from slicebound.pipeline.journal import Journal
from slicebound.pipeline.listener import Listener
from slicebound.pipeline.resources import gpu_names

# Marks a config file as a template, whose values Snakemake computes.
TEMPLATE = "__use_yte__"
# What Snakemake asks about a job's last run, with the answer that means "nothing has changed".
UNCHANGED = {
    "params_changed": False,
    "input_changed": (),
    "code_changed": (),
    "software_stack_changed": (),
}
# Where Snakemake tells a job of its resource `tmpdir`.
SCRATCH_VARIABLES = ("TMPDIR", "TMP", "TEMPDIR", "TEMP")

ScriptRunner = Callable[[str, Mapping[str, Any], Mapping[str, str]], int | None]
"""From a script's file, params and further environment, to its exit status or None for "no"."""


class Owner(Protocol):
    """Whoever keeps some of a workflow's output files valid, in Snakemake's place."""

    def owns(self, path: str) -> bool: ...

    def without_jobs(self) -> None:
        """Snakemake was asked for something else than a run, such as a dry run or a graph."""

    def before_jobs(self) -> None:
        """Jobs will be run, and Snakemake has not yet looked at which files exist."""

    def before_deleting(self, dry_run: bool) -> set[str]:
        """The paths that `--delete-all-output` must leave."""


def run_snakemake(arguments: Sequence[str]) -> None:
    """As the command `snakemake` does. It ends by raising SystemExit."""
    from snakemake.cli import main

    sys.argv = ["snakemake", *_without_home(), *arguments]
    main()


def _without_home() -> list[str]:
    """Where Snakemake cannot write its cache in the home folder, have it take a temporary one.

    Setting XDG_CACHE_HOME would also hide the encoders that a read-only home holds.
    """
    with optional("checking Snakemake's cache"):
        from snakemake.common import get_appdirs
        from snakemake.settings.types import SharedFSUsage

        folder = Path(get_appdirs().user_cache_dir, "snakemake/source-cache")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            TemporaryDirectory(dir=folder).cleanup()
        except OSError:
            shared = SharedFSUsage.all() - {SharedFSUsage.SOURCE_CACHE}
            return ["--shared-fs-usage", *sorted(one.item_to_choice() for one in shared)]
    return []


def read_config(files: Sequence[Path], entries: Sequence[str]) -> dict[str, Any]:
    """What a run makes of `--configfile` and `--config`, without starting Snakemake."""
    overrides = {}
    for key, _, text in (entry.partition("=") for entry in entries):
        is_nested = text.lstrip().startswith(("{", "["))
        overrides[key] = (
            yaml_file.read_text(text, "--config", key) if is_nested else yaml_file.scalar(text, key)
        )
    return merged.merge([*(_read(path, None) for path in files), overrides])


def results_folder(pathvars: Mapping[str, str]) -> str:
    """Where a run with this section of the config publishes."""
    with needed():
        from snakemake.pathvars import Pathvars

        known = Pathvars.with_defaults()
    try:
        known.update(Pathvars.from_config({"pathvars": dict(pathvars)}))
        return known.apply("<results>")
    except Exception as error:
        raise InputError(f"pathvars: {error}") from None


def read_as_snakemake(path: Path) -> dict[Any, Any]:
    """A config file under Snakemake's rules. Our own reader must have checked its size."""
    with needed():
        from snakemake.common.configfile import load_configfile

    try:
        return load_configfile(path)
    except Exception as error:
        # Snakemake's own message has no line number.
        first: BaseException = error
        while isinstance(first.__context__, yaml.YAMLError):
            first = first.__context__
        cause = yaml_file.syntax_error(first)
        raise InputError(
            f"Snakemake cannot read the config {path}: {cause}. Use spaces in place of tabs, and "
            "put unusual names in quotes."
        ) from None


class Snakemake:
    """The invocation of Snakemake that is reading the Snakefile."""

    @needed()
    def __init__(self, workflow: Any) -> None:
        self._workflow, self._is_prepared = workflow, False
        self.module: str | None = workflow.modifier.namespace
        self.folder = Path(str(workflow.current_basedir))
        self.is_job: bool = not workflow.is_main_process
        self.results: str = workflow.pathvars.apply("<results>")
        self.logs: str = workflow.pathvars.apply("<logs>")

    def is_talkative(self) -> bool:
        """Whether an option asks for more of Snakemake's output. Known from `before_jobs` on."""
        with optional("hiding Snakemake's output"):
            output, execution = self._workflow.output_settings, self._workflow.execution_settings
            asked = output.verbose, output.debug_dag, output.printshellcmds, output.show_failed_logs
            return any([*asked, output.stdout, output.log_handler_settings, execution.debug])
        return True

    def default_resources(self) -> dict[str, Callable[..., Any]]:
        """Each of `--default-resources`, as a function that a rule's `resources` can hold."""

        def value(evaluate: Any, wildcards: Any, **context: Any) -> Any:
            return evaluate(wildcards, **context).value

        with optional("a profile's gpu_job_ resources"):
            defaults = self._workflow.resource_settings.default_resources or {}
            return {name: partial(value, defaults[name].evaluate) for name in defaults}
        return {}

    def runs_jobs_here(self) -> bool:
        """On this machine and with this Python. Known from `before_jobs` on."""
        with optional("quick starts of jobs"):
            methods = {one.name for one in self._workflow.deployment_settings.deployment_method}
            return self._workflow.local_exec and "CONDA" not in methods
        return False

    @needed()
    def is_forced(self) -> Callable[[str], bool]:
        """Tells whether an output is forced by -F, -f or -R. Known once input functions run."""
        if not self._is_prepared:
            raise AttributeError("it does not call _prepare_dag")
        dag = self._workflow.dag
        folders = {Path(path).parent for rule in dag.forcerules for path in rule.output}
        files = {Path(path) for path in dag.forcefiles}
        return lambda path: Path(path) in files or Path(path).parent in folders

    @optional("shielding cluster jobs from a config in mid-edit")
    def replace_config_files(self, replacement: Callable[[list[Path]], list[Path]]) -> None:
        """Change the `--configfile` list that cluster jobs are started with."""
        files = self._workflow.overwrite_configfiles
        files[:] = replacement(files)

    @needed()
    def hand_over(self, owner: Owner) -> None:
        """Call `owner` at the moments that it names, and leave its files to it.

        Snakemake reads a Snakefile before it says what it was asked to do, `onstart` comes after
        it has chosen the jobs, and a module's handlers are ignored. So this wraps its own step.
        """
        workflow, prepare_dag = self._workflow, self._workflow._prepare_dag

        def prepare_dag_for_owner(*arguments: Any, **options: Any) -> None:
            with needed():
                # Only `execute` chooses an executor, and it makes the first graph.
                is_first, self._is_prepared = workflow.dag is None, True
                pretends = workflow.executor_plugin is None or workflow.dryrun or workflow.touch
            if is_first and (pretends or self.is_job):
                owner.without_jobs()
            elif is_first:
                owner.before_jobs()
            prepare_dag(*arguments, **options)
            _guard_deletion(workflow, owner)
            _exempt_from_reruns(workflow, owner)
            _exempt_from_locks(workflow, owner)
            _let_groups_mix_devices(workflow)

        workflow._prepare_dag = prepare_dag_for_owner

    @optional("a closing report")
    def when_ended(self, ended: Callable[[set[str]], None]) -> None:
        """`ended` is given the outputs that were wanted if a job failed, and else none."""
        workflow, execute = self._workflow, self._workflow.execute

        def execute_and_tell(*arguments: Any, **options: Any) -> Any:
            wanted: set[str] = set()
            try:
                return execute(*arguments, **options)
            except Exception:
                with optional("a closing report"):
                    jobs = workflow.dag.jobs if workflow.scheduler else []
                    wanted = {path for job in jobs for path in job.output}
                raise
            finally:
                ended(wanted)

        workflow.execute = execute_and_tell

    @optional("showing progress")
    def report_to(self, journal: Journal) -> None:
        """Call this from `before_jobs`."""
        from snakemake.logging import logger

        logger.addFilter(Listener(self._workflow, journal))

    @optional("quick starts of jobs")
    def offer_scripts(self, run: ScriptRunner) -> None:
        """Let `run` start each Python script for which Snakemake would only call this Python."""
        from snakemake.script import PythonScript
        from snakemake.shell import shell

        execute = PythonScript.execute_script

        def execute_offered(script: Any, fname: str, *more: Any, **options: Any) -> None:
            status = None
            with optional("quick starts of jobs"):
                wrappers = [script.conda_env, script.container_img, script.env_modules]
                wrappers += [script.bench_record, script.shadow_dir, shell._process_prefix]
                if script.threads == 1 and not any([*wrappers, script.resources.get("shell_exec")]):
                    scratch = script.resources.get("tmpdir")
                    environment = dict.fromkeys(SCRATCH_VARIABLES, scratch) if scratch else {}
                    status = run(fname, dict(script.params.items()), environment)
            if status is None:
                execute(script, fname, *more, **options)
            elif status:
                raise CalledProcessError(status, fname)

        PythonScript.execute_script = execute_offered

    @needed()
    def config_as_typed(self, config: Mapping[str, Any]) -> dict[str, Any]:
        """`config`, with the files and `--config` behind it read again by our own rules."""
        workflow, settings = self._workflow, self._workflow.config_settings
        # The list starts with the files of the command line, though they are merged last.
        named = [self._located(file) for file in workflow.configfiles[len(settings.configfiles) :]]
        overrides = dict(settings.config)
        for entry in settings.config_args:
            key, _, text = entry.partition("=")
            # Nested values are still text, but `store=007` has become a number.
            if isinstance(overrides.get(key), int | float):
                overrides[key] = yaml_file.scalar(text, key)

        @cache
        def typed(only: str | None) -> dict[str, Any]:
            files = [_read(path, only) for path in (*named, *settings.configfiles)]
            return merged.merge([*files, overrides])

        handed_down = workflow.modifier.skip_configfile
        if not handed_down:
            # First, so that a file past our limits is refused by name.
            typed(None)
        whole = workflow.modifier_stack[0].globals["config"] if handed_down else config
        read = merged.merge([*map(read_as_snakemake, named), settings.overwrite_config])
        return merged.as_typed(config, whole, read, typed)

    def _located(self, file: str) -> Path:
        """A `workdir:` may have changed the working directory since the file was read."""
        before = Path(self._workflow.workdir_init, file)
        return before if before.exists() else Path(file)


@optional("keeping Snakemake from redoing stored work")
def _exempt_from_reruns(workflow: Any, owner: Owner) -> None:
    """The owner's files are done if they exist, whatever Snakemake's records and options say.

    `--rerun-triggers mtime --ignore-incomplete` would do the same, but only if a profile gives
    them, and then also to the rules of a workflow that uses this one as a module.
    """
    from snakemake.jobs import Job

    def is_owned(job: Any) -> bool:
        return job.dag is workflow.dag and any(map(owner.owns, job.output))

    def answer(ask: Callable[..., Any], unchanged: Any, job: Any, *more: Any, **named: Any) -> Any:
        return unchanged if is_owned(job) else ask(job, *more, **named)

    records = workflow.persistence
    for question, unchanged in UNCHANGED.items():
        setattr(records, question, partial(answer, getattr(records, question), unchanged))
    incomplete, older = records.incomplete, Job.outputs_older_than_script_or_notebook

    async def incomplete_unless_owned(job: Any) -> list[Any]:
        return [] if is_owned(job) else await incomplete(job)

    async def older_unless_owned(job: Any) -> AsyncIterator[Any]:
        if not is_owned(job):
            async for path in older(job):
                yield path

    records.incomplete = incomplete_unless_owned
    Job.outputs_older_than_script_or_notebook = older_unless_owned


@optional("sparing you --unlock after a killed run")
def _exempt_from_locks(workflow: Any, owner: Owner) -> None:
    """As --nolock does, unless there are files of others. Snakemake's locks outlive a killed run,
    and take braces in the working directory's name for wildcards."""
    if all(owner.owns(path) for rule in workflow.rules for path in rule.output):
        workflow.persistence.lock = nullcontext


@optional("groups that mix jobs with and without a GPU")
def _let_groups_mix_devices(workflow: Any) -> None:
    """Snakemake adds up the numbers that a group's jobs ask for, and refuses names that differ."""
    if not (workflow.group_settings and workflow.group_settings.overwrite_groups):
        return
    from snakemake.resources import GroupResources

    combine = GroupResources.basic_layered

    def combine_on_gpu(toposorted_jobs: list[list[Any]], **options: Any) -> Any:
        names = gpu_names(dict(job.resources.items()) for jobs in toposorted_jobs for job in jobs)

        def alike(job: Any) -> SimpleNamespace:
            request = dict(job.resources.items()) | names
            return SimpleNamespace(resources=request, pipe_group=job.pipe_group)

        return combine([[*map(alike, jobs)] for jobs in toposorted_jobs], **options)

    GroupResources.basic_layered = combine_on_gpu


@needed()
def _guard_deletion(workflow: Any, owner: Owner) -> None:
    # `--all-temp` would delete each file once this run has used it.
    for path in (path for rule in workflow.rules for path in rule.output if owner.owns(path)):
        path.flags.pop("temp", None)
    dag, clean = workflow.dag, workflow.dag.clean

    async def clean_for_owner(only_temp: bool, dryrun: bool) -> None:
        spared = set() if only_temp else owner.before_deleting(dryrun)
        for job in dag.jobs:
            job.output = [path for path in job.output if path not in spared]
        await clean(only_temp=only_temp, dryrun=dryrun)

    dag.clean = clean_for_owner


def _read(path: Path, only: str | None) -> dict[str, Any]:
    is_template = yaml_file.read_file(path, TEMPLATE).get(TEMPLATE)
    return read_as_snakemake(path) if is_template else yaml_file.read_file(path, only)
