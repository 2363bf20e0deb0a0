"""The code graph of one snapshot."""

import marshal
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from empryo.genome.base.limits import MAX_FILE_BYTES
from empryo.genome.base.source import Source
from empryo.genome.extract.facts import BY_NAME, TYPE_KINDS, Facts, Links, Site, Symbol, UseKind
from empryo.genome.files.snapshot import Snapshot
from empryo.genome.index.store import Entry, Store
from empryo.genome.languages import (
    Family,
    document_of,
    families_in,
    family_of,
    is_test,
    language_of,
)
from empryo.genome.resolve.modules.base import BaseModules, modules_for
from empryo.genome.resolve.modules.packages import Packages


class Reference(NamedTuple):
    """One use of a symbol, as it is shown to users."""

    path: str
    line: int
    kind: UseKind
    owner: str | None
    """The target of the enclosing symbol."""
    certainty: Literal["resolved", "likely"]

    def to_json(self) -> dict[str, object]:
        return {
            "path": self.path,
            "line": self.line,
            "kind": self.kind,
            "from": self.owner,
            "certainty": self.certainty,
        }


class Hit(NamedTuple):
    """A symbol, and the range of a name that defines or uses it."""

    symbol: Symbol
    start: int
    end: int


class Summary(NamedTuple):
    """The counts that `empryo index` reports."""

    files: int
    parsed: int
    symbols: int
    edges: int
    languages: dict[str, int]
    skipped: dict[str, str]
    partial: list[str]

    def to_json(self) -> dict[str, object]:
        skipped = [{"path": path, "reason": reason} for path, reason in self.skipped.items()]
        return {**self._asdict(), "skipped": skipped}


@dataclass(frozen=True, eq=False)
class Genome:
    """The symbols of one snapshot and the references between them.

    It is immutable. Each file's facts and links are loaded from the store when first needed.
    """

    snapshot: Snapshot
    store: Store
    entries: Mapping[str, Entry]
    unsaved: Mapping[str, bytes] = field(default_factory=dict)
    parsed: int = 0
    """The number of files that were parsed to derive this genome from the previous one."""
    loaded_facts: dict[str, Facts] = field(default_factory=dict)
    loaded_links: dict[str, Links] = field(default_factory=dict)
    derived_data: dict[type, Any] = field(default_factory=dict)
    """A cache for other modules' results, each under a class of its own as the key."""
    _modules: dict[str, BaseModules] = field(default_factory=dict)
    _overrides: dict[str, dict[str, list[tuple[str, str]]]] = field(default_factory=dict)
    _users: dict[str, list[str]] = field(default_factory=dict)
    _incoming: dict[str, dict[str, list[tuple[str, list[Site]]]]] = field(default_factory=dict)

    def with_snapshot(self, snapshot: Snapshot) -> "Genome":
        """Return this graph, with its caches, for another snapshot that has the same sources."""
        same = copy(self)
        vars(same).update(snapshot=snapshot, parsed=0)
        return same

    def has_same_code(self, earlier: "Genome") -> bool:
        """Return whether the source files and their settings are the same as in `earlier`."""
        return self.code_entries.keys() == earlier.code_entries.keys() and all(
            entry.facts_key == earlier.entries[path].facts_key
            and (entry.facts_key or not self.snapshot.rewritten_since(earlier.snapshot, path))
            for path, entry in self.code_entries.items()
        )

    @cached_property
    def code_entries(self) -> Mapping[str, Entry]:
        """The entries of source files and their settings, without files that only refer to code."""
        searches = [family.settings.search for family in families_in(self.entries)]
        return {
            path: entry
            for path, entry in self.entries.items()
            if entry.facts_key or language_of(path) or any(search(path) for search in searches)
        }

    @cached_property
    def files(self) -> list[str]:
        """The source files that were parsed."""
        return sorted(path for path, entry in self.entries.items() if entry.facts_key)

    @cached_property
    def linked_files(self) -> list[str]:
        """The files that can have sites: the source files, and the others that refer to code."""
        return sorted(path for path, e in self.entries.items() if e.facts_key or e.document_key)

    @cached_property
    def packages(self) -> Packages:
        return Packages(self.entries)

    def package(self, path: str) -> str:
        return self.entries[path].package

    def facts(self, path: str) -> Facts | None:
        """Return a source file's facts."""
        entry = self.entries.get(path)
        return self._load(entry.facts_key) if entry and entry.facts_key else None

    def linked_facts(self, path: str) -> Facts | None:
        """Return the facts of any of `linked_files`."""
        entry = self.entries.get(path)
        key = entry and (entry.facts_key or entry.document_key)
        return self._load(key) if key else None

    def _load(self, key: str) -> Facts:
        if key not in self.loaded_facts:
            self.loaded_facts[key] = Facts.unpack(self.unsaved.get(key) or self.store.blob(key))
        return self.loaded_facts[key]

    def links(self, path: str) -> Links:
        key = self.entries[path].links_key if path in self.entries else ""
        if key and key not in self.loaded_links:
            self.loaded_links[key] = marshal.loads(self.unsaved.get(key) or self.store.blob(key))
        return self.loaded_links.get(key, {})

    def imports(self, path: str) -> Mapping[str, str]:
        return self.entries[path].imports

    def roots(self, path: str) -> Mapping[str, str]:
        return self.entries[path].roots

    def modules(self, path: str) -> BaseModules:
        return self.modules_of(family_of(f"{path}.py" if path.endswith("/") else path))

    def modules_of(self, family: Family) -> BaseModules:
        if family.name not in self._modules:
            self._modules[family.name] = modules_for(family, self.snapshot, self.packages)
        return self._modules[family.name]

    def reuse_modules(self, earlier: "Genome") -> None:
        """Copy the module resolvers of a genome that has the same paths and settings files."""
        for name, modules in list(earlier._modules.items()):
            if modules.depends_only_on_layout:
                same = self._modules[name] = copy(modules)
                same.snapshot, same.packages = self.snapshot, self.packages

    def reuse_incoming(self, earlier: "Genome") -> None:
        """Copy the cached references to each file whose users' links have not changed."""
        if not (kept := earlier._incoming.copy()):
            return
        for entries, others in ((self.entries, earlier.entries), (earlier.entries, self.entries)):
            for path, entry in entries.items():
                if path not in others or others[path].links_key != entry.links_key:
                    for used in entry.uses:
                        kept.pop(used, None)
        self._incoming.update(kept)

    def symbols(self, path: str) -> tuple[Symbol, ...]:
        facts = self.facts(path)
        return facts.symbols if facts else self._document_symbols(path)

    def _document_symbols(self, path: str) -> tuple[Symbol, ...]:
        language = document_of(path)
        data = self.snapshot.read(path) if language else None
        if language is None or data is None or len(data) > MAX_FILE_BYTES:
            return ()
        from empryo.genome.extract.extractor import Extractor
        from empryo.genome.syntax.cache import parse

        return Extractor(parse(Source(path, data), language, keep=False)).facts().symbols

    def named(self, path: str, qualified: str) -> list[Symbol]:
        if facts := self.facts(path):
            return facts.by_name.get(qualified, [])
        return [symbol for symbol in self.symbols(path) if symbol.qualified == qualified]

    def signature(self, symbol: Symbol) -> str:
        return symbol.signature(self.snapshot.read(symbol.path) or b"")

    def outline(self, path: str) -> list[Symbol]:
        return [symbol for symbol in self.symbols(path) if not symbol.implicit]

    def enclosing(self, path: str, offset: int) -> Symbol | None:
        facts = self.facts(path)
        return facts.owners().at(offset) if facts else None

    def symbol_at(self, path: str, offset: int) -> Hit | None:
        """Return the definition or resolved use whose name is at `offset`, or ends there."""
        for symbol in self.symbols(path):
            for start in symbol.name_starts:
                if start <= offset <= (end := start + len(symbol.name.encode())):
                    return Hit(symbol, start, end)
        hits = [
            Hit(symbol, start, end)
            for file, by_name in self.links(path).items()
            for qualified, sites in by_name.items()
            for start, end, _, _, _, manner in sites
            if start <= offset <= end and manner != "likely"
            for symbol in self.named(file, qualified)[:1]
        ]
        # A call names both a class and its constructor: the class is what is written.
        return min(hits, key=lambda hit: hit.symbol.kind not in TYPE_KINDS, default=None)

    def find(self, query: str) -> list[Symbol]:
        """Return exact matches, then those that differ in case, start with or contain `query`."""
        wanted = query.casefold()

        def closeness(symbol: Symbol) -> int:
            dotted, name = f".{symbol.qualified}", symbol.name.casefold()
            tests = (
                dotted.endswith(f".{query}"),
                dotted.casefold().endswith(f".{wanted}"),
                name.startswith(wanted),
                wanted in (dotted.casefold() if "." in wanted else name),
                True,
            )
            return tests.index(True)

        matches = [
            (rank, is_test(path), -len(self.users_of(path)), symbol)
            for path in self.files
            if wanted in self.entries[path].defines.casefold()
            for symbol in self.symbols(path)
            if (rank := closeness(symbol)) < 4
        ]
        return [match[3] for match in sorted(matches, key=lambda match: match[:3])]

    def users_of(self, path: str) -> list[str]:
        """Return the source files that use a symbol of `path`."""
        return [user for user in self.linked_to(path) if self.entries[user].facts_key]

    def linked_to(self, path: str) -> list[str]:
        """Return the files that use a symbol of `path`, including those that are not source."""
        if not self._users:
            users = defaultdict(list)
            for user in self.linked_files:
                for used in self.entries[user].uses:
                    users[used].append(user)
            self._users.update(users)
        return self._users.get(path, [])

    def incoming(self, path: str) -> Mapping[str, list[tuple[str, list[Site]]]]:
        """Return, for each used symbol of `path`, the files that use it and their sites."""
        if path not in self._incoming:
            incoming: dict[str, list[tuple[str, list[Site]]]] = {}
            for user in self.linked_to(path):
                for qualified, sites in self.links(user)[path].items():
                    incoming.setdefault(qualified, []).append((user, sites))
            self._incoming[path] = incoming
        return self._incoming[path]

    def sites(self, path: str, qualified: str) -> Iterator[tuple[str, Site]]:
        for user, sites in self.incoming(path).get(qualified, ()):
            yield from ((user, site) for site in sorted(sites))

    def code_sites(self, path: str, qualified: str) -> Iterator[tuple[str, Site]]:
        """Yield the sites that are code, and so are nodes of a source file's tree."""
        return (pair for pair in self.sites(path, qualified) if pair[1][3] not in BY_NAME)

    def references(self, symbol: Symbol) -> list[Reference]:
        kinds = {definition.kind for definition in self.named(symbol.path, symbol.qualified)}
        # A field and a method of one name share their sites, and the calls are the method's.
        is_shared = kinds >= {"field", "method"}
        references = (
            Reference(
                user,
                line,
                kind,
                f"{user}::{owner}" if owner else None,
                "likely" if manner == "likely" else "resolved",
            )
            for user, (_, _, line, kind, owner, manner) in self.sites(symbol.path, symbol.qualified)
            if not is_shared or (kind in ("call", "override")) == (symbol.kind == "method")
        )
        return list(dict.fromkeys(references))

    def overrides(self, path: str, qualified: str) -> list[tuple[str, str]]:
        """Return the path and qualified name of each member that this one overrides."""
        if path not in self._overrides:
            overridden = defaultdict(list)
            symbols = self.symbols(path)
            owners = {start: symbol.qualified for symbol in symbols for start in symbol.name_starts}
            for file, by_name in self.links(path).items():
                for name, sites in by_name.items():
                    for site in sites:
                        if site[3] == "override":
                            overridden[owners[site[0]]].append((file, name))
            self._overrides[path] = overridden
        return self._overrides[path].get(qualified, [])

    def summary(self) -> Summary:
        languages = Counter(language.name for language in map(language_of, self.files) if language)
        entries = {path: entry for path, entry in sorted(self.entries.items()) if language_of(path)}
        return Summary(
            files=len(self.files),
            parsed=self.parsed,
            symbols=sum(entry.defines.count("\n") for entry in entries.values()),
            edges=sum(sum(entry.uses.values()) for entry in entries.values()),
            languages=dict(sorted(languages.items())),
            skipped={path: entry.skipped for path, entry in entries.items() if entry.skipped},
            partial=[path for path, entry in entries.items() if entry.partial],
        )
