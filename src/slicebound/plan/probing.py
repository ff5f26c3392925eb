"""Ask the probe about a part, and remember its answer while that stays true."""

import functools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from slicebound.data.images.folders import listing
from slicebound.errors import InputError, StoreError
from slicebound.execution import typed_json
from slicebound.execution.loaded_code import Trace
from slicebound.execution.recipes import read_spec
from slicebound.execution.warm import client as warm_client
from slicebound.execution.warm.jobs import RUNNER
from slicebound.execution.warm.server import last_installation
from slicebound.plan.parts import Part
from slicebound.plan.request import Answer, Request
from slicebound.records import Selection, Settings
from slicebound.store import fingerprint
from slicebound.store.artifact import write_atomically

PROBE = "slicebound.plan.probe.answers"
_ANSWERER: ContextVar[Callable[[str], Answer] | None] = ContextVar("answerer", default=None)


@contextmanager
def answered_by(answer: Callable[[Request], Answer]) -> Iterator[None]:
    """Within it, no process is started. That suits a plan with no code of the user's in it."""

    @functools.cache
    def once(request: str) -> Answer:
        found = answer(typed_json.decode(Request, json.loads(request)))
        return typed_json.decode(Answer, json.loads(json.dumps(typed_json.encode(found))))

    token = _ANSWERER.set(once)
    try:
        yield
    finally:
        _ANSWERER.reset(token)


class Prober:
    """`traces` gathers those of all answers so far, by factory."""

    def __init__(self, cache: Path) -> None:
        self.cache = cache
        self.traces: dict[str, Trace] = {}

    def facts(
        self, part: Part, data: Part | None = None, shape: Sequence[int] = (), classes: int = 0
    ) -> Settings:
        """A model is built for inputs of this `shape`, and tried on points from `data`."""
        data = data or part.reads
        parts = [one for one in (part, data, data and data.reads) if one]
        request = Request(part.kind, _located(part), _request(data), [*shape], classes)
        if answerer := _ANSWERER.get():
            return answerer(json.dumps(typed_json.encode(request))).facts
        code = fingerprint.package_code([PROBE, *(one.module for one in parts)], unhashed=())
        key = [[one.selection for one in parts], shape, classes, code]
        if any(one.factory for one in parts):
            key += [request, _circumstances()]
        if part.kind == "dataset":
            # The reader's warnings name the files, and those that it leaves out of a folder.
            places = part.user_files.values()
            key += [request, [listing(at).strays for kind, at in places if kind == "images"]]
        path = self.cache / f"{fingerprint.digest(typed_json.encode(key))}.json"
        answer = _remembered(path)
        if answer is None:
            answer = ask(request)
            with suppress(StoreError):
                write_atomically(path, json.dumps(typed_json.encode(answer)).encode(), self.cache)
        if part.factory:
            self.traces[part.factory] = answer.traces[part.factory]
        return answer.facts


def ask(request: Request) -> Answer:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "answer.json")
        asked, said = Path(folder, "request.json"), Path(folder, "errors.txt")
        asked.write_text(json.dumps(typed_json.encode(request)), encoding="utf-8")
        status = _probe(request, ["-m", PROBE, str(path)], asked, said)
        if not path.exists():
            last = said.read_text(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"trying it stopped with status {status}: {last}")
        answer = json.loads(path.read_bytes())
    if "error" in answer:
        raise InputError(answer["error"])
    return typed_json.decode(Answer, answer)


def _probe(request: Request, command: list[str], asked: Path, said: Path) -> int:
    """An encoder is timed, and a GPU looked for, only in a process that starts afresh."""
    kinds = {one.kind for one in (request, request.data) if one}
    with asked.open() as stdin, Path(os.devnull).open("w") as stdout, said.open("w") as stderr:
        streams = [stream.fileno() for stream in (stdin, stdout, stderr)]
        may_fork = kinds.isdisjoint({"features", "cuda"})
        status = warm_client.run(command, [RUNNER], {}, streams) if may_fork else None
        if status is None:
            python = [sys.executable, "-P", *command]
            status = subprocess.call(python, stdin=stdin, stdout=stdout, stderr=stderr)
    return status


def _request(part: Part | None) -> Request | None:
    return Request(part.kind, _located(part), _request(part.reads)) if part else None


def _located(part: Part) -> Selection:
    return read_spec(Selection, typed_json.encode(part.selection), part.user_files)


def _remembered(path: Path) -> Answer | None:
    try:
        answer = typed_json.decode(Answer, json.loads(path.read_bytes()))
    except (OSError, ValueError):
        return None
    return answer if all(trace.is_current() for trace in answer.traces.values()) else None


def _circumstances() -> list[Any]:
    """What else decides where an import leads."""
    return [str(Path.cwd()), os.environ.get("PYTHONPATH"), sys.prefix, last_installation()]
