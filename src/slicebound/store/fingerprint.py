"""Content hashes of code and of the user's files.

Code is hashed as tokens without comments, docstrings or layout, so that rewording a comment
recomputes nothing and Python versions agree.
"""

import ast
import hashlib
import io
import json
import tokenize
from collections.abc import Collection, Iterable, Iterator
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from slicebound import registry
from slicebound.data.identity import file_sha256, folder_hashes
from slicebound.errors import InputError
from slicebound.features import encoder_files

PACKAGE = Path(__file__).parents[1]
# These choose code, run it or explain errors; they never change a number.
UNHASHED: tuple[str, ...] = ("__init__.py", "registry.py", "errors.py", "config")
UNHASHED += ("cli", "pipeline", "plan", "execution", "results")
IGNORED_TOKENS = ("COMMENT", "NL", "ENCODING", "ENDMARKER")

Parsed = tuple[str, list[tuple[Any, ...]]]
"""The hash of a file's tokens, and its imports as (level, *dotted name)."""
PARSED: dict[str, Parsed] = {}
"""Every source parsed so far, by its `source_key`."""


def digest(value: Any) -> str:
    """24 hexadecimal digits of the SHA-256 of a value's canonical JSON."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def package_code(modules: Iterable[str], unhashed: Collection[str] = UNHASHED) -> str:
    """The hash of these slicebound modules, and of all that they import from the package."""
    hashes = _package_closure(modules, unhashed)
    return digest({path.relative_to(PACKAGE).as_posix(): text for path, text in hashes.items()})


def package_modules(modules: Iterable[str]) -> list[str]:
    """The names of the modules that `package_code` covers."""
    files = (path.relative_to(PACKAGE.parent) for path in _package_closure(modules, UNHASHED))
    return [".".join(file.with_suffix("").parts).removesuffix(".__init__") for file in files]


def user_file(kind: str, location: str) -> str:
    """The hash of `code` (file.py:function), a `file`, or a folder.

    A folder's kind is `encoder`, or the name of the reader that takes it. The hash covers the
    content that is read, and not where that lies.
    """
    path = Path(location.rpartition(":")[0] if kind == "code" else location)
    try:
        if kind == "code":
            entry = path.resolve()
            hashes = _closure([entry], entry.parent, user=True)
            own = hashes.pop(entry)
            others = {file.relative_to(entry.parent).as_posix(): hashes[file] for file in hashes}
            return digest([own, others, location.rpartition(":")[2]])
        if kind == "encoder":
            return digest(
                {name: file_sha256(one) for name, one in encoder_files.named(path).items()}
            )
        if kind == "file":
            return digest(file_sha256(path))
        return digest(folder_hashes(registry.load("dataset", kind), location))
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename or path}: {error.strerror}. "
            f"Relative paths start at {Path.cwd()}."
        ) from error


def imported_files(entry: Path) -> set[Path]:
    """The files that the hash of `code` covers: all that its import statements find beside it."""
    return set(_closure([entry], entry.parent, user=True))


def code(path: Path, source: bytes) -> str:
    """The hash of one loaded file: Python by its tokens, and a compiled one by its bytes."""
    if path.suffix == ".py":
        return _parse_file(path, source)[0]
    return digest(hashlib.sha256(source).hexdigest())


def code_file(path: Path) -> str:
    """The same for the file as it is now, or "" if it is gone."""
    return code(path, path.read_bytes()) if path.is_file() else ""


def source_key(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()


def _package_closure(modules: Iterable[str], unhashed: Collection[str]) -> dict[Path, str]:
    root = PACKAGE.parent
    start = [path for module in modules for path in _files(root, module.split("."), False)]
    return _closure(start, root, user=False, unhashed=unhashed)


def _closure(
    start: Iterable[Path], root: Path, user: bool, unhashed: Collection[str] = ()
) -> dict[Path, str]:
    hashes: dict[Path, str] = {}
    pending = list(start)
    # Many files import the same names, and a job checks its code three times.
    followed: set[tuple[Any, ...]] = set()
    while pending:
        path = pending.pop()
        if path in hashes or (not user and path.relative_to(PACKAGE).parts[0] in unhashed):
            continue
        hashes[path], imports = _parse_file(path, path.read_bytes())
        for level, *parts in imports:
            if not (user or level or parts[0] == PACKAGE.name):
                continue
            base = path.parents[level - 1] if level else root
            if (base, *parts) not in followed and (not level or base.is_relative_to(root)):
                followed.add((base, *parts))
                pending += _imported(base, parts, user)
    return hashes


def _imported(base: Path, parts: list[str], user: bool) -> list[Path]:
    """`from a import b` reads the module a.b if there is one, and otherwise a."""
    return _files(base, parts, user) or _files(base, parts[:-1], user)


def _files(base: Path, parts: list[str], with_packages: bool) -> list[Path]:
    target = base.joinpath(*parts)
    candidates = [target / "__init__.py", *([target.with_suffix(".py")] if parts else [])]
    found = [path for path in candidates if path.is_file()][:1]
    if found and with_packages:
        parents = (base.joinpath(*parts[:depth], "__init__.py") for depth in range(1, len(parts)))
        found += [path for path in parents if path.is_file()]
    return found


def _parse_file(path: Path, source: bytes) -> Parsed:
    key = source_key(source)
    try:
        return PARSED.get(key) or PARSED.setdefault(key, _parse(source))
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path} is not valid Python: {error}") from error


def _parse(source: bytes) -> Parsed:
    imports: list[tuple[Any, ...]] = []
    docstrings: set[int] = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            imports += [(0, *alias.name.split(".")) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = node.module.split(".") if node.module else []
            imports += [(node.level, *module, alias.name) for alias in node.names]
        elif isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str):
            docstrings.add(node.lineno)
    return digest(list(_statements(decode_source(source), docstrings))), imports


def _statements(text: str, docstrings: set[int]) -> Iterator[list[str]]:
    """Logical lines as token lists, leaving out those that are nothing but a string."""
    line: list[str] = []
    is_docstring = True
    for kind, token, row in _tokens(text):
        if kind in ("INDENT", "DEDENT"):
            yield [kind]
        elif kind == "NEWLINE":
            if not is_docstring:
                yield line
            line, is_docstring = [], True
        else:
            is_docstring &= kind == "STRING" and (bool(line) or row in docstrings)
            line.append(token)


def _tokens(text: str) -> Iterator[tuple[str, str, int]]:
    """Tokens as Python 3.11 gives them: later versions split an f-string, which is rejoined."""
    lines = io.StringIO(text).readlines()
    depth, start = 0, (0, 0)
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        kind = tokenize.tok_name[token.type]
        if kind.endswith("STRING_START"):
            start = start if depth else token.start
            depth += 1
        elif kind.endswith("STRING_END"):
            depth -= 1
            if not depth:
                span = lines[start[0] - 1 : token.end[0]]
                span[-1] = span[-1][: token.end[1]]
                yield "STRING", "".join(span)[start[1] :], start[0]
        elif not depth and kind not in IGNORED_TOKENS:
            yield kind, token.string, token.start[0]
