"""Resolve a target, as a user writes it, to one symbol."""

import re
from operator import attrgetter
from typing import NamedTuple

from empryo.genome.base.errors import BadInput, did_you_mean
from empryo.genome.base.limits import MAX_TARGET
from empryo.genome.base.plurals import listed
from empryo.genome.base.source import Source, decode, digest, encode
from empryo.genome.extract.facts import Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.languages import document_of, language_of

_LINE = re.compile(r"(?P<path>.+):(?P<line>[0-9]{1,9})", re.DOTALL)
_POSITION = re.compile(r"(?P<path>.+):(?P<line>[0-9]{1,9}):(?P<column>[0-9]{1,9})", re.DOTALL)
_ORDINAL = re.compile(r"@[0-9]+$")
_INLINE_TYPE = re.compile(r"\{[0-9]+\}\.")
_FORMS = "Write a target as path::Class.method, path:line, path:line:column, or a name."


class Shown(NamedTuple):
    """A symbol's code, and a digest by which a later edit can tell that it is unchanged."""

    code: str
    digest: str


def source_file(genome: Genome, path: str) -> str:
    """Return the canonical form of `path`. Raises `BadInput` unless the genome has the file."""
    path = genome.snapshot.project.relative(path)
    genome.snapshot.check_read(path)
    entry = genome.entries.get(path)
    if entry and entry.facts_key:
        return path
    if not (entry or path in genome.snapshot.paths or genome.snapshot.read(path) is not None):
        raise genome.snapshot.no_such_file(path)
    if document_of(path):
        return path
    if language_of(path) is None:
        why = "Empryo does not read its language"
    else:
        why = f"it is {entry.skipped if entry else 'ignored by git, or in a dependency folder'}"
    raise BadInput(
        "not_indexed", f"{path} is not in the genome: {why}. replace_text can still edit it."
    )


def as_file(genome: Genome, target: str) -> str | None:
    """Return the path that `target` names, if it names a whole file."""
    if "::" in target or _LINE.fullmatch(target):
        return None
    is_path = "/" in target or target in genome.snapshot.paths
    # `Response.js` could be a member as well as a missing file.
    if not is_path and (not language_of(target) or _by_name(genome, target)):
        return None
    return genome.snapshot.project.relative(target)


def line_in(target: str) -> int | None:
    at_line = None if is_position(target) else _LINE.fullmatch(target)
    return int(at_line["line"]) if at_line else None


def is_position(target: str) -> bool:
    return bool(_POSITION.fullmatch(target))


def position_in(genome: Genome, target: str) -> tuple[str, int] | None:
    """Return the path and the offset of a target that is written as `path:line:column`."""
    given = _POSITION.fullmatch(target)
    if not given or f"{given['path']}:{given['line']}" in genome.snapshot.paths:
        return None
    path = genome.snapshot.project.relative(given["path"])
    path = path if genome.linked_facts(path) else source_file(genome, given["path"])
    source, line, column = genome.snapshot.source(path), int(given["line"]), int(given["column"])
    text = decode(source.line(line))
    if not (1 <= line <= len(source.line_starts) and 1 <= column <= len(text) + 1):
        raise BadInput(
            "unknown_target", f"{path} has no column {column} in line {line}. Both count from 1."
        )
    return path, source.line_starts[line - 1] + len(encode(text[: column - 1]))


def position_of(source: Source, offset: int) -> str:
    """Return the target for an offset."""
    column = len(decode(source.data[source.line_start(offset) : offset])) + 1
    return f"{source.path}:{source.line_of(offset)}:{column}"


def locate(genome: Genome, target: str) -> Symbol:
    """Return the one symbol that `target` names. Raises `BadInput` for none or several."""
    return _single(target, _matches(genome, target))


def locate_entity(genome: Genome, target: str) -> Symbol:
    """Like `locate`, but treat one name's definitions, such as getter and setter, as one."""
    matches = _matches(genome, target)
    is_one = len({(symbol.path, symbol.qualified) for symbol in matches}) == 1
    is_one &= not {symbol.kind for symbol in matches} >= {"field", "method"}
    return matches[0] if is_one else _single(target, matches)


def show(genome: Genome, symbol: Symbol) -> Shown:
    source = genome.snapshot.source(symbol.path)
    code = source.data[shown_start(source, symbol.start) : symbol.end]
    return Shown(decode(code), digest(code))


def shown_start(source: Source, start: int) -> int:
    """Return where a symbol's shown code starts, which includes its first line's indentation."""
    line_start = source.line_start(start)
    return start if source.data[line_start:start].strip() else line_start


def _single(target: str, matches: list[Symbol]) -> Symbol:
    if len(matches) == 1:
        return matches[0]
    candidates = [symbol.target for symbol in matches]
    raise BadInput(
        "ambiguous_target",
        f"{target} matches {len(matches)} symbols. Name one of them: {listed(candidates, 12)}",
        candidates=candidates,
    )


def _matches(genome: Genome, target: str) -> list[Symbol]:
    """Return at least one symbol, or raise `BadInput`."""
    if not target.strip():
        raise BadInput("bad_target", f"The target is empty. {_FORMS}")
    if len(target) > MAX_TARGET:
        raise BadInput("too_large", f"A target has at most {MAX_TARGET} characters. {_FORMS}")
    if position := position_in(genome, target):
        if hit := genome.symbol_at(*position):
            return [hit.symbol]
        raise BadInput(
            "unknown_target",
            f"No symbol of the project is named at {target}. path:line gives the one around it.",
        )
    if "::" in target and not re.search("[./]", target):
        # With no path in it, this is a name as Perl, Rust or C++ would write it.
        for name in (target, target.replace("::", ".")):
            if matches := _by_name(genome, name):
                return matches
    if "::" in target:
        # A path may hold `::`, and so may a name.
        splits = [(target[: at.start()], target[at.end() :]) for at in re.finditer("::", target)]
        path, name = next(
            (split for split in splits if split[0] in genome.snapshot.paths), splits[0]
        )
        path = source_file(genome, path)
        symbols = genome.symbols(path)
        matches = _named(name, symbols, whole=True) or _named(name, symbols, whole=False)
        matches = [symbol for symbol in matches if symbol.kind != "declaration"] or matches
        if matches:
            return matches
        known = [name for symbol in symbols for name in (symbol.qualified, symbol.name)]
        problem = f"{path} has no symbol {name}.{did_you_mean(name, known)} Its outline lists them."
    elif at_line := _LINE.fullmatch(target):
        path, line = source_file(genome, at_line["path"]), int(at_line["line"])
        if matches := _at_line(genome, path, line):
            return matches
        problem = f"No symbol is at line {line} of {path}. Its outline lists them."
    elif path := as_file(genome, target) or "":
        path = source_file(genome, path)
        raise BadInput("bad_target", f"{path} is a file, and a symbol is needed here. {_FORMS}")
    elif matches := _by_name(genome, target):
        return matches
    else:
        dots = target.count(".") + 1
        qualified = (name for entry in genome.entries.values() for name in entry.defines.split())
        near = did_you_mean(target[:200], (".".join(name.split(".")[-dots:]) for name in qualified))
        problem = f"No symbol is named {target}.{near} Search with find."
    raise BadInput("unknown_target", problem)


def _named(name: str, symbols: tuple[Symbol, ...], *, whole: bool) -> list[Symbol]:
    spelling = attrgetter("address" if _ORDINAL.search(name) else "qualified")

    def name_of(symbol: Symbol) -> str:
        """Leave out the number of an inline type, as in `tag.{1}.label`, unless it is given."""
        spelled: str = spelling(symbol)
        return spelled if "{" in name or not symbol.implicit else _INLINE_TYPE.sub("", spelled)

    if whole:
        return [symbol for symbol in symbols if name_of(symbol) == name]
    return [symbol for symbol in symbols if f".{name_of(symbol)}".endswith(f".{name}")]


def _by_name(genome: Genome, name: str) -> list[Symbol]:
    ending = _ORDINAL.sub("", name).rpartition(".")[2] + "\n"
    files = (path for path in genome.files if ending in genome.entries[path].defines)
    matches = [
        symbol for path in files for symbol in _named(name, genome.symbols(path), whole=False)
    ]
    return [
        symbol for symbol in matches if not symbol.implicit and symbol.kind != "declaration"
    ] or matches


def _at_line(genome: Genome, path: str, line: int) -> list[Symbol]:
    source = genome.snapshot.source(path)
    begun = (symbol for symbol in genome.outline(path) if source.line_of(symbol.start) <= line)
    around = [symbol for symbol in begun if line <= symbol.end_line]
    parents = {symbol.parent for symbol in around}
    return [symbol for symbol in around if symbol.qualified not in parents]
