"""Where the workflow's own files are."""

from pathlib import Path

from slicebound.execution.follow.channel import notice

DEFAULT_CONFIG = "config/config.yaml"
SCRATCH = Path(".snakemake/slicebound")


def default_config(workflow: Path | None = None) -> Path:
    """The working directory's config if it has one, and otherwise the one that we ship."""
    own = Path(DEFAULT_CONFIG)
    if own.exists():
        return own
    notice(f"No experiments were given, nor is {own} here: using the examples.")
    return (workflow or workflow_folder()) / own


def workflow_folder() -> Path:
    """A wheel carries the workflow; an editable install has it at the top of the checkout."""
    package = Path(__file__).parents[1]
    return package / "_workflow" if (package / "_workflow").exists() else package.parents[1]
