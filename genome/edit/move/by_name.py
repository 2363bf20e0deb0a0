"""Follow a move in the places that name Python code in a string, a setting or a document.

mock.patch("cart.total")    ->    mock.patch("prices.total")
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from tree_sitter import Node

from empryo.genome.base.source import Source, decode, encode
from empryo.genome.edit.imports.edit import add_import, open_imports, save
from empryo.genome.edit.imports.model import Item
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.imports.specifiers import module_name
from empryo.genome.edit.imports.unused import prune
from empryo.genome.edit.move.preconditions import MovedDefinitions, changes_behaviour
from empryo.genome.edit.move.references import Access, import_of, is_spelled_path, qualifier
from empryo.genome.edit.rename.occurrences import (
    PROSE,
    files_matching,
    is_comment_or_doc,
    is_never_a_use,
    is_text_node,
    occurrences,
)
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Term, Use
from empryo.genome.index.genome import Genome
from empryo.genome.languages import is_test
from empryo.genome.query.by_name import DottedPath, dotted_paths, uses_by_name
from empryo.genome.syntax.nodes import TextEdit, enclosing, is_comment

_PATCHES = re.compile(r"(patch(\.\w+)?|[ls]etattr|delattr|spy)$")
_ABOUT_A_MODULE = re.compile(rb"(?i)logg|logs|patch|import|module|__name__")
_IN_MARKUP = re.compile(rb"(::[ ]+|:`[~!]?|<)$")
_IN_A_PATH = re.compile(rb"(\.|\bimport [\w, (]*)$")
_SENTENCE = re.compile(rb"\b[A-Za-z]{2,} [a-z]{2,} [A-Za-z]{2,}\b")
_RUNS = re.compile(rb"\bimport\b| --?[a-z]|[/=]")
_REPOINT = "Point that at the new file earlier in the batch."

Edits = defaultdict[str, list[TextEdit]]


class _Lookup(NamedTuple):
    """Locates a name that a string or a document looks up in the old module."""

    path: str
    use: Use
    name: str
    dotted: DottedPath | None
    """The path that leads to it, if that spells the module."""


class NamedUses:
    """Points the uses by name of moving definitions at the new file, before the code moves."""

    def __init__(
        self, transaction: Transaction, resolver: ImportResolver, moved: MovedDefinitions, to: str
    ) -> None:
        self._transaction, self._resolver, self._genome = transaction, resolver, resolver.genome
        self._moved, self._origin, self._to = moved, moved.origin, to
        self._edits: Edits = defaultdict(list)
        self._imports: dict[str, list[Item]] = defaultdict(list)
        self._freed: dict[str, set[str]] = defaultdict(set)

    def follow(self, names_there: Mapping[str, str], *, reexport: bool, text: bool) -> set[str]:
        """Rewrite the uses, and return the moved names that the old file must go on offering.

        `names_there` has the new file's name for each name that the moved code has or needs.
        """
        kept = set()
        for lookup in self._lookups(names_there):
            is_patch = self._is_patch(lookup)
            if not self._follows(lookup, is_patch=is_patch, reexport=reexport):
                kept.add(lookup.name)
            elif not self._rewrite(lookup, names_there[lookup.name]):
                if is_patch:
                    where = self._source(lookup.path).line_of(lookup.use[0])
                    why = f"{lookup.path}:{where} patches {lookup.name} in {self._origin.path}"
                    raise changes_behaviour(self._moved, why, _REPOINT)
                kept.add(lookup.name)
        was, now = (module_name(self._genome, path) for path in (self._origin.path, self._to))
        if not reexport:
            names = b"|".join(re.escape(encode(name)) for name in self._moved.names)
            pattern = rb"(?<![\w./])%s(?=[.:](?:%s)\b| import (?:%s)\b(?!( as \w+)?,))"
            old = re.compile(pattern % (re.escape(encode(was)), names, names))
            genome, sources = self._genome, files_matching(self._genome, old, was)
            follow_text(self._transaction, genome, self._edits, sources, old, now, text=text)
        self._save()
        return {name for name in kept.intersection(self._moved.names) if not self._is_read(name)}

    def _source(self, path: str) -> Source:
        return self._genome.snapshot.source(path)

    def _lookups(self, names: Iterable[str]) -> Iterator[_Lookup]:
        genome, evaluator, home = self._genome, self._resolver.evaluator, self._origin.path
        wanted, word = set(names), module_name(genome, home).rpartition(".")[2]
        spelled = {
            (dotted.path, dotted.module_end): dotted
            for dotted in dotted_paths(genome, word)
            if dotted.module == home
        }
        for path in genome.linked_files:
            if f"\0{home}\0" not in f"\0{genome.entries[path].consulted}\0":
                continue
            data = self._source(path).data
            for term, use in uses_by_name(genome, path):
                if term[0] != "member" or term[2] not in wanted or _is_bound(path, data, term, use):
                    continue
                if ("module", home, "") in evaluator.contents(evaluator.evaluate(path, term[1])):
                    gap = len(" import ") if data.endswith(b" import ", 0, use[0]) else 1
                    dotted = spelled.get((path, use[0] - gap))
                    yield _Lookup(path, use, term[2], dotted if dotted and dotted.members else None)

    def _call_around(self, lookup: _Lookup) -> Node | None:
        if not (lookup.path.endswith(".py") and lookup.use[2] != "doc"):
            return None
        node = open_imports(self._genome, lookup.path).variables.node(lookup.use)
        return enclosing(node, frozenset({"call"}))

    def _is_patch(self, lookup: _Lookup) -> bool:
        """Return whether a call replaces the name in the module, and not something inside it."""
        call = self._call_around(lookup)
        is_last = not self._source(lookup.path).data.startswith(b".", lookup.use[1])
        return bool(call and is_last and _PATCHES.search(decode(call.children[0].text or b"")))

    def _follows(self, lookup: _Lookup, *, is_patch: bool, reexport: bool) -> bool:
        """Return whether a use has to name the new file. A patch acts where its name is read."""
        moved, name, home = self._moved, lookup.name, self._origin.path
        moves = name in moved.names
        is_read_here = self._is_read(name)
        if not is_patch:
            is_dropped = not (is_read_here or name in self._origin.facts.by_name)
            return not reexport if moves else is_dropped
        is_read_through = any(
            use[2] in ("call", "value", "decorator") and self._is_late(path, use)
            for path, use in self._resolver.taken_from(home).get(name, ())
        )
        is_read_inside = any(moved.holds(use[0]) for use in self._origin.variables.code_uses(name))
        goes_along = moves and not reexport
        here = is_read_here or (is_read_through and not goes_along)
        there = is_read_inside or (is_read_through and goes_along)
        if here and there:
            line = self._source(lookup.path).line_of(lookup.use[0])
            reason = f"This patches {name}, which both {home} and {self._to} will read. Include it "
            reason += f"to patch it in {self._to}."
            return self._transaction.decisions.includes(lookup.path, line, reason)
        return there or (goes_along and not here)

    def _is_read(self, name: str) -> bool:
        """Return whether the code that stays in the old file uses a name."""
        return any(use[2] != "doc" for use in self._moved.uses_left(name))

    def _is_late(self, path: str, use: Use) -> bool:
        """Return whether a use reads its module when it runs, and not a copy that was imported."""
        file = open_imports(self._genome, path)
        name = decode(file.source.data[use[0] : use[1]])
        return file.source.data.endswith(b".", 0, use[0]) or not file.binding(name)

    def _rewrite(self, lookup: _Lookup, name: str) -> bool:
        """Queue the edits that make a use name the new file. Return whether that is possible."""
        path, (start, end, kind), dotted = lookup.path, lookup.use, lookup.dotted
        source, module = self._source(path), encode(module_name(self._genome, self._to))
        markup = _IN_MARKUP.search(source.data, max(start - 9, 0), start) if kind == "doc" else None
        if dotted:
            edit = dotted.start, dotted.module_end, module
        elif markup:
            edit = start, start, b"~" * markup[0].endswith(b"`") + module + b"."
        elif owner := self._owner_edit(lookup):
            edit = owner
        else:
            return False
        self._edits[path] += [edit, (start, end, encode(name))]
        return True

    def _owner_edit(self, lookup: _Lookup) -> TextEdit | None:
        """Return the edit of the module in a call such as `getattr(module, "name")`."""
        if not self._call_around(lookup):
            return None
        file = open_imports(self._genome, lookup.path)
        string = file.variables.node(lookup.use).parent
        owner = string.prev_named_sibling if string and string.type == "string" else None
        if not (owner and owner.type in ("identifier", "attribute")) or lookup.path == self._to:
            return None
        head = file.syntax.text(owner).partition(".")[0]
        entry = import_of(file, Access(owner.start_byte, lookup.use[:2], lookup.name, head))
        if entry is None:
            return None
        written, item = qualifier(self._resolver, file, self._to, entry, [owner.start_byte])
        self._imports[lookup.path] += [item] if item else []
        self._freed[lookup.path].add(head)
        return *owner.byte_range, file.encoded(written)

    def _save(self) -> None:
        transaction = self._transaction
        apply_edits(transaction, self._edits)
        for path, heads in self._freed.items():
            file = open_imports(transaction.genome, path)
            for item in self._imports[path]:
                file = add_import(file, item)
            save(transaction, prune(ImportResolver(file.genome), file, heads))


def _is_bound(path: str, data: bytes, term: Term, use: Use) -> bool:
    """Return whether a name in a document gets its meaning from an import, which follows itself."""
    if path.endswith(".py") and use[2] == "doc" and not is_spelled_path(term):
        return True
    is_example = use[2] == "doc" or path.endswith(".ipynb")
    before = data[max(use[0] - 200, 0) : use[0]]
    return is_example and not (_IN_MARKUP.search(before) or _IN_A_PATH.search(before))


def apply_edits(transaction: Transaction, edits: Mapping[str, list[TextEdit]]) -> None:
    for path, own in edits.items():
        if own:
            transaction.splice(transaction.snapshot.source(path), set(own))


def module_edits(transaction: Transaction, before: Genome, was: str, now: str, path: str) -> Edits:
    """Return the edits of the dotted paths that lead through a moved module or package."""
    edits: Edits = defaultdict(list)
    for dotted in dotted_paths(before, was.rpartition(".")[2]):
        source, old = before.snapshot.source(dotted.path), encode(was)
        is_moved = f"{dotted.module}/".startswith(f"{path}/")
        if not (is_moved and source.data.startswith(old, dotted.start)):
            continue
        line = source.line_of(dotted.start)
        is_bare_label = (
            dotted.kind == "label" and not dotted.members and source.path.endswith(".py")
        )
        if is_bare_label and not _ABOUT_A_MODULE.search(source.line(line)):
            reason = f"This string may be the name of the module {was}."
            if not transaction.decisions.includes(dotted.path, line, reason):
                continue
        edits[dotted.path].append((dotted.start, dotted.start + len(old), encode(now)))
    return edits


def follow_text(
    transaction: Transaction,
    before: Genome,
    edits: Edits,
    sources: Iterable[Source],
    old: re.Pattern[bytes],
    new: str,
    *,
    text: bool,
    is_sure: bool = False,
) -> None:
    """Add the edits of the `old` name or path where the genome has no site for it.

    Comments and prose follow only with `text`. Elsewhere, the user decides unless it `is_sure`.
    """
    has_message = False
    for source in sorted(sources, key=lambda source: is_test(source.path)):
        path, known = source.path, {edit[0] for edit in edits.get(source.path, ())}
        settled = _known_starts(before, path)
        for start, node in () if is_never_a_use(path) else occurrences(source, old):
            match, line = old.match(source.data, start), source.line_of(start)
            is_code = node is not None and not is_text_node(node)
            is_unread_code = node is None and before.facts(path) and not _is_markup(path)
            if not match or start in known or start in settled or is_code or is_unread_code:
                continue
            # A test expects a message that the code spells, or else one that is made of the name.
            is_message = _is_sentence(node) and (has_message or not is_test(path))
            has_message |= is_message
            if is_message or _is_prose(source, start, node):
                follows = text
            else:
                reason = f"This may need {new} in place of {decode(match[0])}."
                follows = is_sure or transaction.decisions.includes(path, line, reason)
            edits[path] += [(*match.span(), encode(new))] * follows


def _is_sentence(node: Node | None) -> bool:
    """Return whether a Python string is a message for people, and neither code nor a command."""
    string = node.parent if node and node.type == "string_content" else None
    if string and string.parent and string.parent.type == "concatenated_string":
        string = string.parent
    text = (string and string.text) or b""
    return bool(_SENTENCE.search(text)) and not _RUNS.search(text)


def _is_markup(path: str) -> bool:
    return path.endswith((".vue", ".svelte", ".astro"))


def _known_starts(genome: Genome, path: str) -> set[int]:
    """Return where the names start that the genome has read, and that are followed as sites."""
    facts = genome.linked_facts(path)
    return {use[0] for uses in facts.uses()[0].values() for use in uses} if facts else set()


def _is_prose(source: Source, start: int, node: Node | None) -> bool:
    """Return whether text is a comment or documentation, and no output that a doctest expects."""
    is_docstring = node and is_comment_or_doc(node) and not is_comment(node)
    if is_docstring or (node is None and source.path.endswith(PROSE)):
        paragraph = re.split(rb"\n\s*\n", source.data[max(start - 2000, 0) : start])[-1]
        return b">>> " not in paragraph
    before = source.data[source.line_start(start) : start]
    return is_comment(node) if node else bool(re.search(rb"(^|\s)(#|//|<!--)", before))
