"""Finds the command lines with which a project's scripts and CI run a program.

The scripts are only read. A word whose value is known only when they run holds `UNKNOWN`.
"""

import ast
import configparser
import logging
import posixpath
import re
import shlex
import tomllib
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from glob import glob
from typing import Any

from empryo.genome.base.errors import BadInput
from empryo.genome.files.snapshot import Snapshot
from empryo.lsp_clients.discovery.roots import upwards

UNKNOWN = "\0"

_ASSIGNMENT = re.compile(r"(?m)^\s*(?:export\s+)?(\w+)[ \t]*[:?]?=[ \t]*(.*)$")
_VARIABLE = re.compile(r"\$\{\{.*?\}\}|\{\{\s*(\w+)\s*\}\}|\$[({](\w+)[)}]|\$(\w+)")
_ARGUMENTS = re.compile(r"""\{(?:pos)?args(?::([^{}]*))?\}|"?\$(?:[@*]|\{@\})"?""")
_ROOT = re.compile(r"\{(?:toxinidir|tox_root|root)\}")
_LAUNCHER = re.compile(
    r"(?:python[\d.]*|py|uvx?|poetry|pdm|pipenv|pipx|hatch|rye|pixi|env|time|exec|if|then|\0.*)"
)
_NOT_RUNNING = {"install", "add", "pip", "sync", "pre-commit", "pre_commit", "tox", "nox", "make"}
_TAKES_A_NAME = {"--with", "--group", "--only-group", "--extra", "--from", "-e", "--env"}
_TASK_TABLES = ("tox", "hatch", "poe", "pdm", "taskipy", "rye", "pixi")
_TASK_KEYS = re.compile(r"commands|scripts|tasks")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Command:
    """One command line of a script."""

    words: Sequence[str]
    folder: str = ""
    """The folder in which it runs."""
    variables: Mapping[str, str] = field(default_factory=dict)
    hook: Mapping[str, Any] | None = None
    """Its entry in pre-commit's settings, if pre-commit adds the names of files to it."""


def commands_in(snapshot: Snapshot, folder: str, program: str) -> list[Command]:
    """Return the commands that run `program` in `folder`, each with only its arguments as words.

    They come from the first script that has any, since the others mostly repeat or call it.
    """
    return next(commands_by_script(snapshot, folder, program), [])


def commands_by_script(snapshot: Snapshot, folder: str, program: str) -> Iterator[list[Command]]:
    """Yield the same for each script that has any."""
    for above in upwards(folder):
        for pattern, reader in _READERS.items():
            for path in _matching(snapshot, above, pattern):
                if not re.search(rf"\b{program}\b", text := read_text(snapshot, path)):
                    continue
                try:
                    calls = [_call(command, above, program) for command in reader(text)]
                except Exception as error:  # noqa: BLE001 - A script may hold anything.
                    logger.debug("Could not read the commands of %s: %r", path, error)
                    continue
                if commands := [call for call in calls if call and call.folder == folder]:
                    yield commands


def read_text(snapshot: Snapshot, path: str) -> str:
    with suppress(BadInput):
        return (snapshot.read(path) or b"").decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return ""


def _matching(snapshot: Snapshot, folder: str, pattern: str) -> list[str]:
    if "*" not in pattern:
        return [posixpath.join(folder, pattern)]
    on_disk = glob(pattern, root_dir=snapshot.project.root / folder)
    drafted = (
        path for path in snapshot.overlays if fnmatchcase(path, posixpath.join(folder, pattern))
    )
    paths = (posixpath.join(folder, name.replace("\\", "/")) for name in on_disk)
    return sorted({*paths, *drafted})


def _call(command: Command, base: str, program: str) -> Command | None:
    """Return `command` from after the name of `program`, if that is what it runs."""
    words, variables = list(command.words), {}
    while words and (assigned := re.fullmatch(r"(\w+)=(.*)", words[0])):
        variables[assigned[1]] = assigned[2]
        del words[0]
    names = [re.split(r"[/\\]|\0(?=.)", word)[-1].lstrip("@") for word in words]
    for index, name in enumerate(names):
        if name == program and not (index and words[index - 1] in _TAKES_A_NAME):
            folder = posixpath.normpath(posixpath.join(base, command.folder))
            arguments = [word for word in words[index + 1 :] if word != "--"]
            return Command(arguments, "" if folder == "." else folder, variables, command.hook)
        if name in _NOT_RUNNING or not _LAUNCHER.fullmatch(names[0]):
            break
    return None


def _shell(text: str, folder: str = "") -> Iterator[Command]:
    """Yield the commands of a shell script, a Makefile or a justfile."""
    text = text.replace("\\\n", " ")
    values = {name: value.strip().strip("\"'") for name, value in _ASSIGNMENT.findall(text)}
    for line in text.split("\n"):
        if re.match(r"\w+\s+[:?]?=|\w+[:?]=", line):
            continue
        line = _ROOT.sub(".", _ARGUMENTS.sub(lambda match: match[1] or "", line))
        for _ in range(3):
            line = _VARIABLE.sub(
                lambda match: values.get(match[match.lastindex or 0], UNKNOWN), line
            )
        lexer = shlex.shlex(line.strip().lstrip("@-"), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        here, words = folder, list[str]()
        with suppress(ValueError):
            for word in [*lexer, ";"]:
                if word.strip("();<>|&"):
                    words.append(re.sub(r"\{[^{}]*\}|\$.*|`.*", UNKNOWN, word))
                    continue
                if words[:1] == ["cd"] and len(words) == 2:
                    here = posixpath.join(here, words[1])
                    # In a recipe, which is indented, each line has a shell of its own.
                    folder = here if line == line.lstrip() else folder
                elif words:
                    yield Command(words, here)
                words = []


def _tox_ini(text: str) -> Iterator[Command]:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    for section in parser.values():
        lines = re.sub(r"(?m)^[\w!,{}.-]+:\s+", "", section.get("commands", ""))
        yield from _shell(lines, _ROOT.sub(".", section.get("changedir", "")))


def _pyproject(text: str) -> Iterator[Command]:
    tools = tomllib.loads(text).get("tool", {})
    yield from _tox_ini(tools.get("tox", {}).get("legacy_tox_ini", ""))
    for name in _TASK_TABLES:
        yield from _tasks(tools.get(name))


def _tasks(value: object, is_task: bool = False) -> Iterator[Command]:
    """Yield the commands under the keys that hold tasks, as lines or as lists of words."""
    if isinstance(value, dict):
        for key, inner in value.items():
            if key not in ("help", "description", "deps", "depends-on", "ref"):
                yield from _tasks(inner, is_task or bool(_TASK_KEYS.fullmatch(key)))
                if is_task and key == "cmd" and isinstance(inner, list):
                    yield Command(inner)
    elif isinstance(value, str) and is_task:
        yield from _shell(value)
    elif isinstance(value, list) and is_task:
        for item in value:
            if isinstance(item, list):
                parts = (w.get("default", []) if isinstance(w, dict) else [w] for w in item)
                words = [word for part in parts for word in part]
                yield from _shell(" ".join(w if "{" in w else shlex.quote(w) for w in words))
            elif isinstance(item, dict) or " " in item or len(value) == 1:
                yield from _tasks(item, is_task)


def _noxfile(text: str) -> Iterator[Command]:
    with warnings.catch_warnings(action="ignore"):
        module = ast.parse(text)

    def assignments(nodes: Sequence[ast.AST]) -> dict[str, ast.expr]:
        statements = (node for node in nodes if isinstance(node, ast.Assign))
        return {ast.unparse(node.targets[0]): node.value for node in statements}

    def words(node: ast.expr, names: Mapping[str, ast.expr]) -> list[str]:
        match node:
            case ast.Constant(value=str(word)):
                return [word]
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [word for item in items for word in words(item, names)]
            case ast.Starred(value=inner) | ast.BoolOp(values=[*_, inner]):
                return words(inner, names)
            case ast.Name(id=name) if name in names:
                return words(names[name], {key: names[key] for key in names.keys() - {name}})
            case ast.Attribute(attr="posargs"):
                return []
            case ast.JoinedStr(values=[ast.Constant(value=str(start)), *_]):
                return [start + UNKNOWN]
        return [UNKNOWN]

    for definition in module.body:
        nodes = list(ast.walk(definition))
        names = assignments(module.body) | assignments(nodes)
        for node in nodes:
            match node:
                case ast.Call(func=ast.Attribute(attr="run"), args=arguments):
                    yield Command([word for item in arguments for word in words(item, names)])


def _yaml(text: str) -> Any:
    import yaml  # It is slow to import.

    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def _workflow(text: str) -> Iterator[Command]:
    workflow = _yaml(text)
    for job in workflow["jobs"].values():
        defaults = job.get("defaults", workflow.get("defaults", {})).get("run", {})
        for step in job.get("steps", ()):
            folder = (defaults | step).get("working-directory", "")
            yield from _shell(str(step.get("run", "")), folder)


def _gitlab(text: str) -> Iterator[Command]:
    for job in _yaml(text).values():
        script = job.get("script", "") if isinstance(job, dict) else ""
        yield from _shell(script if isinstance(script, str) else "\n".join(map(str, script)))


def _pre_commit(text: str) -> Iterator[Command]:
    settings = _yaml(text)
    for repository in settings["repos"]:
        for hook in repository["hooks"]:
            if repository["repo"].removesuffix(".git").endswith("/mirrors-mypy"):
                hook = {"args": ["--ignore-missing-imports", "--scripts-are-modules"], **hook}
            excluded = filter(None, (table.get("exclude") for table in (settings, hook)))
            hook = {"files": settings.get("files", ""), **hook, "exclude": list(excluded)}
            for command in _shell(hook.get("entry", hook["id"])):
                words = [*command.words, *map(str, hook.get("args", ()))]
                yield Command(words, hook=hook if hook.get("pass_filenames", True) else None)


_READERS: dict[str, Callable[[str], Iterator[Command]]] = {
    "tox.ini": _tox_ini,
    "tox.toml": lambda text: _tasks(tomllib.loads(text)),
    "pyproject.toml": _pyproject,
    "noxfile.py": _noxfile,
    **dict.fromkeys(("Makefile", "makefile", "GNUmakefile", "justfile", "Justfile"), _shell),
    ".github/workflows/*.y*ml": _workflow,
    ".gitlab-ci.yml": _gitlab,
    **{f"scripts/{name}": _shell for name in ("lint", "check", "typecheck", "*.sh")},
    # A hook mostly has an environment of its own, so it says the least about the project's.
    ".pre-commit-config.yaml": _pre_commit,
}
