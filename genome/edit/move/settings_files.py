"""Keep the paths and lists in a project's settings true when files move or appear.

"files": ["main.ts"]    ->    "files": ["start.ts"]
"""

import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from empryo.genome.base.data_files import read_json, table_at
from empryo.genome.base.source import Source, decode, encode
from empryo.genome.edit.imports.specifiers import module_name
from empryo.genome.edit.transaction import Transaction
from empryo.genome.files.snapshot import Snapshot
from empryo.genome.index.genome import Genome
from empryo.genome.resolve.modules.base import ancestors, folder_of, join
from empryo.genome.syntax.nodes import TextEdit

_SETTINGS = re.compile(
    r"(^|/)([jt]sconfig[\w.-]*\.json|(package|deno|jsr|angular|project|typedoc|knip|biome)\.jsonc?"
    r"|pyrightconfig\.json|[\w.-]+\.config\.[cm]?[jt]s|index\.html|go\.(work|mod)"
    r"|\.?(pyproject|ruff|ty|Cargo)\.toml|MANIFEST\.in"
    r"|setup\.cfg|\.?(tox|mypy|pytest)\.ini|\.flake8|\.coveragerc)$"
)
_TSCONFIG = re.compile(r"(^|/)[jt]sconfig[\w.-]*\.json$")
_PATH = re.compile(rb"(?<![\w./@*$}\\-])(\./|/)?((?:\.\./)*[\w@][\w./@+-]*)")
_ENDING = re.compile(r"(\.d)?\.[cm]?[jt]sx?$")
_FOLDER_KEYS = re.compile(
    rb"""\b(include|exclude|files|members|packages|path|paths|testpaths|rootDir|baseUrl|workspaces)"""
    rb"""["']?\s*[:=]\s*(\[[^\]]*)?["']$"""
)
_MODULE_LISTS = re.compile(
    rb"""\b(py[-_]modules|packages|modules?|known[-_]first[-_]party|source(?:_pkgs)?)"""
    rb"""[ \t]*=[ \t]*(\[[^\]]*\]|"[^"\n]*"|[^\n]*(?:\n[ \t]+\S.*)*)"""
)
_PYTHON_SETTINGS = re.compile(r"(^|/)(pyproject\.toml|setup\.(cfg|py)|\.coveragerc)$")


def is_settings_file(path: str) -> bool:
    return bool(_SETTINGS.search(path))


def follow_paths(transaction: Transaction, before: Genome, places: Mapping[str, str]) -> None:
    """Rewrite the paths of moved files and folders. A folder's key in `places` ends in `/`."""
    snapshot = before.snapshot
    folders = {folder for path in snapshot.paths for folder in ancestors(path)}
    for old in sorted(filter(is_settings_file, snapshot.paths)):
        source = transaction.snapshot.source(places.get(old, old))
        if edits := list(_path_edits(snapshot, folders, old, source, places)):
            transaction.splice(source, edits)


def _path_edits(
    snapshot: Snapshot, folders: set[str], old: str, source: Source, places: Mapping[str, str]
) -> Iterator[TextEdit]:
    folder, new_folder, data = folder_of(old), folder_of(source.path), source.data
    for match in _PATH.finditer(data):
        written, before = decode(match[2]), data[max(match.start() - 400, 0) : match.start()]
        is_import = re.search(rb"""(\bfrom|\bimport\(?|\brequire\()\s*["']$""", before)
        if is_import or (match[1] == b"/" and not old.endswith(".html")):
            continue
        target = join(folder, written)
        if target in snapshot.paths and re.search("[./]", written):
            now = places.get(target, target)
        elif f"{target}/" in folders and (b"/" in match[0] or _FOLDER_KEYS.search(before)):
            # A single word, such as `test`, is a folder only where a path is expected.
            now = places.get(f"{target}/", target).rstrip("/")
        elif "/" in written:
            now = _without_ending(target, places) or _built(snapshot, folder, target, places)
        else:
            continue
        if now and join(new_folder, written) != now:
            text = posixpath.relpath(now, f"./{new_folder}") + "/" * written.endswith("/")
            yield *match.span(2), encode(text)


def _without_ending(target: str, places: Mapping[str, str]) -> str:
    """Return the new path of a script that is named without its ending."""
    scripts = (old for old in places if _ENDING.search(old) and _ENDING.sub("", old) == target)
    return next((_ENDING.sub("", places[old]) for old in scripts), "")


def _built(snapshot: Snapshot, folder: str, target: str, places: Mapping[str, str]) -> str:
    """Return the new path of what the compiler makes of a moved file, such as `dist/a.js`."""
    ending = _ENDING.search(target)
    configs = (p for p in snapshot.paths if folder_of(p) == folder and _TSCONFIG.search(p))
    for config in sorted(configs) if ending else ():
        options = table_at(_json(snapshot, config), "compilerOptions")
        output = join(folder, str(options.get("outDir", "."))) + "/"
        if not (ending and "outDir" in options and target.startswith(output)):
            continue
        inside = target[len(output) : ending.start()]
        for name in (
            (options["rootDir"],) if "rootDir" in options else ("src", "source", "lib", ".")
        ):
            root = f"{join(folder, str(name))}/".removeprefix("./")
            if (now := _without_ending(root + inside, places)) and now.startswith(root):
                return output + now.removeprefix(root) + ending[0]
    return ""


def _json(snapshot: Snapshot, path: str) -> Mapping[str, object]:
    with suppress(ValueError):
        return table_at(read_json(snapshot.read_if_small(path)))
    return {}


def keep_listed(transaction: Transaction, before: Genome, old: str, new: str) -> None:
    """List `new`, which holds code from `old`, wherever the project lists the files that it has."""
    if new.endswith(".py"):
        _keep_packaged(transaction, before, old, new)
        return
    snapshot = transaction.snapshot
    configs = sorted(filter(_TSCONFIG.search, snapshot.paths)) if _ENDING.search(new) else []
    if any(_covers(snapshot, config, new) for config in configs):
        return
    for config in configs:
        if config in before.snapshot.paths and _covers(before.snapshot, config, old):
            source, path = snapshot.source(config), posixpath.relpath(new, f"./{folder_of(config)}")
            if listed := re.search(rb'"(?:files|include)"\s*:\s*(\[[^\]]*\])', source.data):
                transaction.splice(source, _appended(source, listed.span(1), path))


def _covers(snapshot: Snapshot, config: str, path: str) -> bool:
    """Return whether a tsconfig takes a file in. One that inherits its lists takes its folder."""
    settings, folder = _json(snapshot, config), folder_of(config)
    lists = [settings[key] for key in ("files", "include") if key in settings] or [["."]]
    for pattern in (each for listed in lists if isinstance(listed, list) for each in listed):
        text = re.escape(join(folder, str(pattern).replace("${configDir}", ".")))
        text = text.replace(r"\*\*/", "(.+/)?").replace(r"\*", "[^/]*").replace(r"\?", "[^/]")
        if text == r"\." or re.fullmatch(f"{text}(/.*)?", path):
            return True
    return False


def _appended(source: Source, span: tuple[int, int], text: str) -> list[TextEdit]:
    """Return the edit that adds to a list of strings or of bare names, laid out as its last is."""
    items = list(re.finditer(rb"""(["']?)[^\s,"'\[\]]+\1""", source.data[slice(*span)]))
    if not items:
        return []
    start, end, quote = span[0] + items[-1].start(), span[0] + items[-1].end(), items[-1][1]
    indent = source.data[source.line_start(start) : start]
    gap = b", " if indent.strip() else b"," * bool(quote) + source.newline + indent
    return [(end, end, gap + quote + encode(text) + quote)]


def follow_module_names(transaction: Transaction, names: Mapping[str, str]) -> None:
    """Rewrite moved Python modules in lists such as `py-modules` and mypy's overrides."""
    for path in sorted(filter(_PYTHON_SETTINGS.search, transaction.snapshot.paths)):
        source, edits = transaction.snapshot.source(path), []
        for listed in _MODULE_LISTS.finditer(source.data):
            for word in re.finditer(rb"(?<![\w./-])[\w.]*\w(?![\w/:(-])", listed[2]):
                if now := names.get(decode(word[0])):
                    start = listed.start(2) + word.start()
                    edits.append((start, start + len(word[0]), encode(now)))
        if edits:
            transaction.splice(source, edits)


def _keep_packaged(transaction: Transaction, before: Genome, old: str, new: str) -> None:
    """Add a new module or package to setuptools' lists, if they ship the old one."""
    name, was = module_name(transaction.genome, new), module_name(before, old)
    is_package = new.endswith("/__init__.py")
    package = name if is_package else name.rpartition(".")[0]
    wanted = {b"packages": package} if package else {b"py-modules": name, b"py_modules": name}
    shipped = {was, was.rpartition(".")[0], package.partition(".")[0]} - {""}
    for folder in ancestors(new):
        for path in (folder + file for file in ("pyproject.toml", "setup.cfg", "setup.py")):
            if path not in transaction.snapshot.paths:
                continue
            source = transaction.snapshot.source(path)
            if path.endswith(".toml") and b"[tool.setuptools" not in source.data:
                continue
            for listed in _MODULE_LISTS.finditer(source.data):
                present = set(re.findall(r"[\w.]+", decode(listed[2])))
                entry = wanted.get(listed[1])
                if (
                    entry
                    and entry not in present
                    and present & shipped
                    and b"find" not in listed[2]
                ):
                    transaction.splice(source, _appended(source, listed.span(2), entry))
                    return
