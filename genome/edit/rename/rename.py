"""Rename a symbol, with its overrides and every true reference.

def total(): ...    ->    def amount(): ...
print(total())            print(amount())

A name is refused if it is invalid or taken, or would change what some code means.
"""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from tree_sitter import Node

from empryo.genome.base.errors import BadInput
from empryo.genome.base.plurals import listed
from empryo.genome.base.source import Source, encode
from empryo.genome.edit.changeset import ChangeSet, Renamed
from empryo.genome.edit.identifiers import name_taken, require_identifier
from empryo.genome.edit.imports.edit import has_import_model, open_imports, save
from empryo.genome.edit.imports.organize import keep_names_sorted
from empryo.genome.edit.rename.frameworks import Renaming, follow_frameworks
from empryo.genome.edit.rename.markup_names import markup_edits
from empryo.genome.edit.rename.mentions import prose_places
from empryo.genome.edit.rename.places import Place, Usage
from empryo.genome.edit.rename.related_symbols import RelatedSymbols, class_around, is_member
from empryo.genome.edit.rename.uses import find_uses
from empryo.genome.edit.transaction import Transaction, encoded_for, spliced
from empryo.genome.extract.facts import BY_NAME, TYPE_KINDS, Key, Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of, language_of, suffix_of
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import TextEdit

_MANGLED = re.compile(r"__\w*[^\W_]_?")
_Occurrences = dict[str, dict[int, Place]]
"""The places to rewrite, by file and offset."""


async def rename(
    transaction: Transaction, symbol: Symbol, name: str, *, text: bool = False
) -> None:
    """Rename a symbol. With `text`, also rename it in comments and documents."""
    name = checked_name(symbol, name, member=is_member(transaction.genome, symbol))
    if name != symbol.name:
        usage = await find_uses(transaction, symbol, name)
        await asyncio.to_thread(_rewrite, transaction, symbol, name, usage, text)


def _rewrite(transaction: Transaction, symbol: Symbol, name: str, usage: Usage, text: bool) -> None:
    before, old, family = transaction.genome, symbol.name, family_of(symbol.path)
    member, related, group = is_member(before, symbol), RelatedSymbols(before), usage.group
    for reader in before.named(symbol.path, f"{symbol.parent}.{old[1:]}") if old[0] == "@" else ():
        if reader.kind == "property":
            raise BadInput(
                "not_applicable", f"{reader.target} reads {old}. Rename that, and both change."
            )
    uses = [place for place in usage.decided(transaction.decisions) if place.manner == "named"]
    prose = prose_places(before, old, group) if text else ()
    places = _by_file((*prose, *uses, *_definitions(before, related, group, old)))
    require_free(before, related, group, places, old, name)
    if member:
        require_implemented(before, group, symbol)
        _require_no_foreign_override(before, related, group)
        _require_one_mangled(symbol, group, name)
        require_unmangled(before, symbol, name, [*uses, *_definitions(before, related, group, old)])
    else:
        require_bound_once(related, group, places, old)

    taken = {place.location for found in places.values() for place in found.values()}
    renaming = Renaming(transaction, symbol, group, name, taken)
    follow_frameworks(renaming)
    for path in sorted({*places, *renaming.edits}):
        source = transaction.snapshot.source(path)
        found = places[path]
        spans = [(start, place.end) for start, place in found.items()]
        special = markup_edits(source, related.evaluator, group, spans, name)
        plain = [place for start, place in found.items() if start not in special]
        edits = [*special.values(), *name_edits(source, plain, old, name, member)]
        transaction.put(path, spliced(source.data, [*edits, *renaming.edits[path]]))
        if language_of(path) and not family.measured:
            require_parsing(source, transaction.snapshot.source(path), name)
    renamed = {key: (key[0], key[1].removesuffix(old) + name) for key in group}
    asked = {(place.path, place.line) for place in usage.possible}
    require_same_meaning(before, transaction.genome, renamed, name, member=member, asked=asked)
    renaming.finish()
    for path in (path for path in places if has_import_model(path) and not member):
        was, now = (
            open_imports(before, s.source(path)) for s in (before.snapshot, transaction.snapshot)
        )
        save(transaction, keep_names_sorted(was, now))
    moved = _move_file(transaction, symbol, name)
    paths = frozenset(moved.get(path, path) for path, _ in group)
    record = Renamed(old, name, member, symbol.kind == "field", paths, is_settled=True)
    notes = tuple(
        f"{use.path}:{use.line} also reaches {listed([key[1] for key, _ in shared])}, "
        "which had to be renamed too."
        for use, shared in groupby(sorted(usage.joined.items(), key=itemgetter(1)), itemgetter(1))
    )
    transaction.record(ChangeSet(renames=(record,), notes=notes))


def _require_no_foreign_override(genome: Genome, related: RelatedSymbols, group: set[Key]) -> None:
    """Refuse a method that calls its namesake in a library's class, since the library calls it."""
    for key in sorted(group):
        if genome.overrides(*key) or not related.has_foreign_base({key}):
            continue
        for symbol in genome.named(*key):
            call = rb"\bsuper(?:\([^()]*\))?\s*\.\s*%b\s*\(" % re.escape(encode(symbol.name))
            if re.search(call, genome.snapshot.source(symbol.path).data[symbol.start : symbol.end]):
                raise BadInput(
                    "not_applicable",
                    f"{symbol.target} overrides a method from outside the project, and under "
                    "another name would no longer be called. If you mean that, use replace_text.",
                )


def _require_one_mangled(symbol: Symbol, group: set[Key], name: str) -> None:
    """Refuse to merge Python's `__name` members of related classes, which mangling keeps apart."""
    others = sorted(qualified for _, qualified in group if qualified != symbol.qualified)
    is_mangled = family_of(symbol.path).name == "python" and _MANGLED.fullmatch(symbol.name)
    if others and is_mangled and not _MANGLED.fullmatch(name):
        raise BadInput(
            "bad_name",
            f"Mangling keeps {symbol.qualified} apart from {others[0]}, and as {name} they would "
            "be one. Choose a name with two underscores, or use replace_text.",
        )


def require_unmangled(genome: Genome, symbol: Symbol, name: str, places: Iterable[Place]) -> None:
    """Refuse Python's `__name` for a member that is named outside its class, or by a string."""
    if family_of(symbol.path).name != "python" or not _MANGLED.fullmatch(name):
        if _MANGLED.fullmatch(symbol.name) and family_of(symbol.path).name == "python":
            read = genome.snapshot.read_if_small
            for place in places:
                if re.search(rb"\w\Z", read(place.path)[: place.start][-1:]):
                    raise BadInput(
                        "not_applicable",
                        f"{place.path}:{place.line} spells the mangled form of {symbol.name}, "
                        f"which {name} does not have. Change that with replace_text first.",
                    )
        return
    for place in () if _MANGLED.fullmatch(symbol.name) else places:
        is_code = genome.facts(place.path) and place.kind != "string"
        home = is_code and (place.path, class_around(genome, place.path, place.start))
        if home != (symbol.path, symbol.parent) and place.kind != "doc":
            raise BadInput(
                "bad_name",
                f"Python mangles {name}, so {place.path}:{place.line} would no longer reach the "
                f"member of {symbol.parent}. Choose a name with one underscore.",
            )


def _definitions(
    genome: Genome, related: RelatedSymbols, group: set[Key], old: str
) -> Iterator[Place]:
    for key in group | related.constructors(group, old):
        for symbol in genome.named(*key):
            source = genome.snapshot.source(symbol.path)
            # A destructor's name begins with `~`.
            starts = (start + len(symbol.name) - len(old) for start in symbol.name_starts)
            yield from (Place.of(source, at, old)._replace(kind="override") for at in starts)


def _by_file(places: Iterable[Place]) -> _Occurrences:
    by_file: _Occurrences = defaultdict(dict)
    for place in places:
        by_file[place.path][place.start] = place
    return by_file


def _move_file(transaction: Transaction, symbol: Symbol, name: str) -> dict[str, str]:
    """Rename a file that must be named after the symbol, and map its old path to the new."""
    path, suffix = symbol.path, suffix_of(symbol.path)
    old, new = (stem.replace("::", "/") + suffix for stem in (symbol.qualified, name))
    is_namesake = f"/{path}".endswith(f"/{old}")
    if not (family_of(path).names_files and is_namesake and symbol.kind in TYPE_KINDS):
        return {}
    to = path.removesuffix(old) + new
    if transaction.snapshot.read(to) is not None:
        raise BadInput(
            "name_taken", f"{path} would become {to}, which exists. Choose another name."
        )
    transaction.put(to, transaction.snapshot.source(path).data)
    transaction.put(path, None)
    transaction.record(ChangeSet(moved={to: path}))
    return {path: to}


def name_edits(
    source: Source, places: Iterable[Place], old: str, new: str, member: bool
) -> Iterator[TextEdit]:
    """Yield the edits that give a new name to these places of a file."""
    language = language_of(source.path)
    shorthands = language.family.shorthands if language else {}
    syntax = parse(source) if shorthands else None
    letters = (b"_", b"$") if language and language.family.dollar_is_letter else (b"_",)
    was, now = encoded_for(source, old), encoded_for(source, new)
    for place in places:
        start, end, kind = place.start, place.start + len(was), place.kind
        written, after = source.data[start:end], source.data[end : end + 1]
        if language and language.family.ignores_case and written.lower() == was.lower():
            written = was
        is_whole = (kind in BY_NAME and place.end == end) or not (
            after.isalnum() or after in letters
        )
        if written != was or not is_whole:
            continue  # It has another name here, such as an alias, which stays.
        node = syntax.node_at(start, end) if syntax else None
        if node and node.parent and node.parent.type in shorthands:
            node = node.parent
        if node and node.type in shorthands and kind != "import":
            # `{ a }` is a key and a variable at once, and only one of them is renamed.
            is_key = kind != "override" if node.type.endswith("pattern") else member
            yield _expand_shorthand(
                source, node, shorthands[node.type], (now, was) if is_key else (was, now)
            )
        elif node and (pair := node.parent) and _is_pair_of(pair, was, now):
            yield pair.start_byte, pair.end_byte, now
        else:
            yield start, end, now


def _expand_shorthand(
    source: Source, node: Node, joint: bytes, names: tuple[bytes, bytes]
) -> TextEdit:
    """Write `{ a }` as `{ a: b }`. The key goes before qualifiers such as Rust's `ref mut`."""
    pattern = node.parent if node.parent and node.parent.type == "field_pattern" else node
    qualifiers = source.data[pattern.start_byte : node.start_byte]
    return pattern.start_byte, node.end_byte, names[0] + joint + qualifiers + names[1]


def _is_pair_of(pair: Node, old: bytes, new: bytes) -> bool:
    is_pair = pair.type in ("pair", "pair_pattern", "field_initializer", "field_pattern")
    return is_pair and {child.text for child in pair.children} == {old, b":", new}


def checked_name(symbol: Symbol, name: str, *, member: bool) -> str:
    """Validate a new name, and return it with the `$` or `@` that the old one has."""
    family, old = family_of(symbol.path), symbol.name
    is_special = member and (
        (old.startswith("__") and old.endswith("__")) or old in family.constructors
    )
    # In Haskell and OCaml, a constructor is a case of a type and has a name of its own.
    is_special |= symbol.kind == "constructor" and family.blocks != "aligned"
    is_special |= symbol.qualified == "default" or (old in family.reserved - {"_"} and not member)
    if is_special or not family.identifier.fullmatch(old):
        raise BadInput(
            "not_applicable", f"The language gives {symbol.target} its name. Rename another symbol."
        )
    if not family.dollar_is_letter:
        sigil = old[: len(old) - len(old.lstrip("$@"))]
        name = sigil + name.lstrip("$@") if sigil or family.name == "php" else name
    require_identifier(family, name, member=member)
    if member and (re.fullmatch(r"__\w+__", name) or name in family.constructors):
        raise BadInput(
            "bad_name",
            f"The language itself calls a member named {name}, so the code would behave "
            "differently. Choose another name, or use replace_text.",
        )
    return name


def require_free(
    genome: Genome,
    related: RelatedSymbols,
    group: set[Key],
    paths: Iterable[str],
    old: str,
    name: str,
) -> None:
    for path, qualified in sorted(group):
        wanted, family = qualified.removesuffix(old) + name, family_of(path)
        conflicting = [(path, wanted)]
        if genome.named(path, qualified)[0].kind == "property":
            conflicting.append((path, f"{qualified.removesuffix(old)}@{name}"))
        if family.ignores_case and old.lower() != name.lower():
            symbols = genome.symbols(path)
            conflicting += [
                (path, s.qualified) for s in symbols if s.qualified.lower() == wanted.lower()
            ]
        if family.visibility != "file" and (facts := genome.facts(path)):
            # Other files may share its package, or be linked with it.
            shared = genome.packages.defining(genome.package(path), wanted)
            is_shared = qualified in facts.exports or "." in qualified
            conflicting += [(file, wanted) for file in shared if is_shared]
        for taken in (symbol for key in conflicting for symbol in genome.named(*key)):
            raise name_taken(name, f"by {taken.target}")
    for path, qualified in sorted(related.namesakes(group, name)):
        raise name_taken(name, f"by {path}::{qualified}")
    if any(genome.named(*key)[0].parent for key in group):
        return
    for path in sorted(paths):
        facts = genome.facts(path)
        if facts and any(old in table and name in table for table in (facts.names, facts.exports)):
            raise name_taken(name, f"in {path}")


def require_implemented(genome: Genome, group: set[Key], symbol: Symbol) -> None:
    """Refuse a member that only type checkers see, since the real one would keep its name."""

    def is_phantom(symbol: Symbol) -> bool:
        blocks = parse(genome.snapshot.source(symbol.path)).matches("phantom")
        return any(symbol.start in range(*match["phantom"][0].byte_range) for match in blocks)

    if all(is_phantom(symbol) for key in group for symbol in genome.named(*key)):
        raise BadInput(
            "not_applicable",
            f"{symbol.target} is declared only for type checkers, so the real {symbol.name} "
            "would keep its name. Rename that one, or use replace_text.",
        )


def require_bound_once(
    related: RelatedSymbols, group: set[Key], paths: Iterable[str], name: str
) -> None:
    for path in sorted(paths):
        if related.is_rebound(path, name, group):
            raise BadInput(
                "not_applicable",
                f"{path} binds {name} to more than one thing, as in an import with a fallback. "
                "Rename it there with replace_text.",
            )


def require_parsing(before: Source, after: Source, name: str) -> None:
    """Refuse a name that no longer parses, as where its first letter decides its kind."""
    if len(parse(after).errors()) > len(parse(before).errors()):
        raise BadInput(
            "bad_name",
            f"With the name {name}, {after.path} would no longer parse. Choose another.",
        )


def require_same_meaning(
    before: Genome,
    after: Genome,
    renamed: dict[Key, Key],
    name: str,
    *,
    member: bool,
    asked: Collection[tuple[str, int]] = (),
) -> None:
    """Refuse if a nearer name would hide a use, or the name would capture another symbol's use.

    The lines in `asked` are left to the user's answer.
    """

    def lines(genome: Genome, keys: Iterable[Key]) -> Counter[tuple[str, int]]:
        found = (site for key in keys for site in genome.sites(*key))
        sites = {(path, s[0], s[2]) for path, s in found if s[5] != "likely" and language_of(path)}
        return Counter((path, line) for path, _, line in sites if (path, line) not in asked)

    for key, new in renamed.items():
        if len(after.named(*new)) != len(before.named(*key)):
            raise BadInput(
                "bad_name",
                f"{name} is not a name for a {before.named(*key)[0].kind} here. Choose another.",
            )
    was, now = lines(before, renamed), lines(after, renamed.values())
    for path, line in sorted(was - now):
        raise _lost(before, after, path, line, name)
    for path, line in sorted(now - was):
        if not member or _names_another(before, path, line, name):
            raise name_taken(name, f"at {path}:{line}, where it means something else")


def _lost(before: Genome, after: Genome, path: str, line: int, name: str) -> BadInput:
    word, family = re.escape(encode(name)), family_of(path)
    text = after.snapshot.source(path).line(line)
    if family.name == "typescript" and name[0].islower() and re.search(rb"</?%s\b" % word, text):
        return BadInput(
            "bad_name",
            f"At {path}:{line}, <{name}> would be an HTML tag and no longer the component. "
            "Choose a name that begins with a capital.",
        )
    if re.search(rb"(?<!\w)%s(?!\w)" % word, before.snapshot.source(path).data):
        return name_taken(name, f"at {path}:{line}, where it would hide the renamed symbol")
    why = "would be private to its module" if family.private.match(name) else "would not be found"
    return BadInput(
        "not_applicable",
        f"As {name}, the symbol {why}, and {path}:{line} uses it. "
        "Choose another name, or use replace_text.",
    )


def _names_another(genome: Genome, path: str, line: int, name: str) -> bool:
    defined = (symbol.line for symbol in genome.symbols(path) if symbol.name == name)
    links = (link for by_name in genome.links(path).values() for link in by_name.items())
    sites = (site for qualified, own in links if qualified.endswith(f".{name}") for site in own)
    return line in defined or any(site[2] == line and site[5] != "likely" for site in sites)
