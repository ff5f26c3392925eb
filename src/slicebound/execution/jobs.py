"""A job: one artifact of the store, and all that decides its content."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from slicebound.execution.loaded_code import LoadedCode, changed_during_the_run
from slicebound.records import Settings
from slicebound.store import fingerprint
from slicebound.store.artifact import artifact_name

# With a space, so that no label or name from a config can be taken for it.
USER_FILE = "user file"
UserFiles = dict[str, list[str]]
"""Content hash -> [kind, location]. Recipes hold only the hash, as {USER_FILE: hash}."""


@dataclass(frozen=True)
class GpuWork:
    """`steps` are launched one after another, and `staged_mb` is prepared on the host at once."""

    steps: int = 0
    staged_mb: float = 0


@dataclass(frozen=True)
class Job:
    """The recipe names the artifact; no other field enters its digest.

    Attributes:
        recipe: `stage`, `settings`, the names of the `inputs`, and the hash of the `code`.
        modules: the modules whose code, with their imports, is hashed.
        loaded_code: for each of the user's factories, the code that it loads.
        device: auto, cpu or cuda.
        kernels: whether it may compile kernels.
        seconds, memory_mb: what the job needs on one slow core, erring on the high side.
        expected_seconds: the best guess at its work, on the core that `plan.costs` takes.
        stored_mb: about the size of its artifact.
    """

    recipe: Settings
    modules: list[str]
    user_files: UserFiles = field(default_factory=dict)
    loaded_code: dict[str, LoadedCode] = field(default_factory=dict)
    title: str = ""
    device: str = "cpu"
    seconds: float = 0
    memory_mb: float = 0
    expected_seconds: float = 0
    stored_mb: float = 0
    kernels: bool = True
    gpu_work: GpuWork = GpuWork()

    @property
    def stage(self) -> str:
        return self.recipe["stage"]

    @property
    def inputs(self) -> list[str]:
        return self.recipe["inputs"]

    @property
    def threads(self) -> int:
        return self.recipe["settings"].get("threads", 1)

    @cached_property
    def name(self) -> str:
        """The artifact's path within the store."""
        return artifact_name(self.recipe)

    def check_unchanged(self) -> None:
        """Stop if code or files differ from the plan's, which would poison the store."""
        if fingerprint.package_code(self.modules) != self.recipe["code"]:
            changed = ["slicebound's code"]
        else:
            changed = changed_files(self.user_files)
            changed += [file for code in self.loaded_code.values() for file in code.changed()]
        if changed:
            raise changed_during_the_run(changed[0])


def changed_files(user_files: UserFiles) -> list[str]:
    return [
        location
        for content, (kind, location) in user_files.items()
        if fingerprint.user_file(kind, location) != content
    ]


def located(settings: Any, user_files: UserFiles) -> Any:
    """Settings with each user file's hash replaced by where it is now."""
    if isinstance(settings, list):
        return [located(value, user_files) for value in settings]
    if not isinstance(settings, dict):
        return settings
    if USER_FILE in settings:
        return user_files[settings[USER_FILE]][1]
    return {key: located(value, user_files) for key, value in settings.items()}
