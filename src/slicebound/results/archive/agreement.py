"""Whether a config still describes an experiment's results, judged by its text alone."""

from typing import Any

from slicebound.config.schema import Config
from slicebound.results.manifest import Manifest

# These hold only what the user wrote, and no defaults.
AS_TYPED = ("sweep", "arguments")


def changed_key(manifest: Manifest, config: Config, name: str) -> str | None:
    """A key of the experiment `name`, or `seed`, that was otherwise for the manifest."""
    then = manifest.entries["config"]
    was = then["experiments"][manifest.name] | {"seed": then["seed"]}
    now = config.experiments[name].model_dump(mode="json") | {"seed": config.seed}
    if list(was.get("sweep", ())) != list(config.experiments[name].sweep):
        return "sweep"
    keys = (key for key in was if key != "figures")
    return next((key for key in keys if not _agrees(was[key], now[key], key)), None)


def _agrees(was: Any, now: Any, key: str = "") -> bool:
    """A later release may have added settings."""
    if key in AS_TYPED:
        return was == now
    if isinstance(was, dict) and isinstance(now, dict):
        return all(key in now and _agrees(was[key], now[key], key) for key in was)
    if isinstance(was, list) and isinstance(now, list):
        return len(was) == len(now) and all(map(_agrees, was, now))
    return was == now
