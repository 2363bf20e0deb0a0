"""Find the tests that a file holds, and the ids by which the project's runner takes them."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from empryo.genome.base.graph import reachable
from empryo.genome.base.intervals import Nesting
from empryo.genome.extract.facts import CALLABLE_KINDS, Key, Symbol, site_owner
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of, is_test
from empryo.genome.resolve.evaluate import Evaluator

_PYTHON_SETTINGS = re.compile(r"(pyproject\.toml|setup\.(cfg|py)|tox\.ini|[\w/-]*requirements.*)")
_VITEST_WITH_LINES = re.compile(rb'"vitest":\s*"(?![~^]?[0-2]\.)')
_BLOCK = re.compile(rb"(?:[xf]?(?:it|test)|(?P<group>[xf]?describe|suite|context))\b(?:[.(]|$)")
_SET_UP = re.compile(r"(async)?([sS]etUp|[tT]earDown)|(setup|teardown)_(class|module|method|f)")
_SAMPLED_FILES = 20


class Case(NamedTuple):
    """One test, or a whole test file where single tests are not recognised."""

    path: str
    name: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}::{self.name}" if self.name else self.path


class _Block(NamedTuple):
    """A call such as `test("adds", ...)`, or one such as `describe` that groups tests."""

    start: int
    end: int
    case: Case
    is_group: bool


class ProjectTests:
    """Tells which tests a piece of code is, or belongs to."""

    def __init__(self, genome: Genome) -> None:
        self._genome = genome
        self.classes = Evaluator(genome).classes
        self._texts: dict[str, bytes] = {}
        self._cases: dict[str, list[Case]] = {}
        self._blocks: dict[str, tuple[list[_Block], Nesting[str]]] = {}

    @classmethod
    def of(cls, genome: Genome) -> "ProjectTests":
        known: ProjectTests = genome.derived_data.get(cls) or cls(genome)
        genome.derived_data[cls] = known
        return known

    def in_file(self, path: str) -> list[Case]:
        """Return the tests that a runner finds in a file."""
        if path not in self._cases:
            cases = list(self._find(path)) if self._genome.facts(path) else []
            is_whole = not cases and is_test(path) and not self._is_helper(path)
            self._cases[path] = [Case(path, "", 1)] if is_whole else cases
        return self._cases[path]

    def at(self, path: str, name: str) -> list[Case]:
        """Return the tests that a symbol or a block is or contains. No name means the file."""
        own = [
            case
            for case in self.in_file(path)
            if not (name and case.name) or case.name == name or _is_inside(case.name, name)
        ]
        parent, _, member = name.rpartition(".")
        if not (parent and any(map(self.is_test_function, self._genome.named(path, name)))):
            return own
        # A test method also runs in each class that inherits it.
        return [
            case
            for file, owner in sorted(reachable([(path, parent)], self.subclasses))
            for case in self.in_file(file)
            if case.name == f"{owner}.{member}" and self._definer(file, case.name) == (path, name)
        ]

    def block_at(self, path: str, offset: int) -> str:
        """Return the name of the innermost test or group whose call contains `offset`."""
        return self._blocks_in(path)[1].at(offset)

    def subclasses(self, key: Key) -> Iterator[Key]:
        sites = self._genome.sites(*key)
        return (site_owner(user, site) for user, site in sites if site[3] == "inherit")

    def id_of(self, case: Case) -> str:
        """Return what selects `case` on the command line of the project's test runner."""
        family, module = family_of(case.path), case.path.rpartition(".")[0]
        form = family.test_id if case.name else "{path}"
        if family.name == "python" and self._uses_unittest:
            form = "{module}.{name}" if case.name else "{module}"
        elif family.test_blocks and not self._selects_by_line:
            form = "{path}"
        owner, _, member = case.name.rpartition(".")
        return form.format(
            path=case.path,
            line=case.line,
            name=case.name,
            scoped=case.name.replace(".", "::"),
            module=module.replace("/", "."),
            owner=owner,
            member=member,
        )

    def _find(self, path: str) -> Iterator[Case]:
        yield from (block.case for block in self._blocks_in(path)[0] if not block.is_group)
        family, genome = family_of(path), self._genome
        for symbol in genome.symbols(path):
            if not (is_test(path) or family.inline_tests.search(symbol.qualified)):
                continue
            holders = {holder.kind for holder in genome.named(path, symbol.parent)}
            if not holders.isdisjoint(CALLABLE_KINDS):
                continue
            if symbol.kind == "class":
                yield from self._methods(symbol)
            elif "class" not in holders and self.is_test_function(symbol):
                yield Case(path, symbol.qualified, symbol.line)

    def _methods(self, owner: Symbol) -> Iterator[Case]:
        """Yield the test methods that a class has or inherits, if runners collect the class."""
        genome, bases = self._genome, self._lineage(owner.path, owner.qualified)
        if family_of(owner.path).test_class.match(owner.name) or self._is_unittest(bases):
            methods = {
                member.name: member.line if base is owner else owner.line
                for base in reversed(bases)
                for member in genome.symbols(base.path)
                if member.parent == base.qualified and self.is_test_function(member)
            }
            for name, line in methods.items():
                yield Case(owner.path, f"{owner.qualified}.{name}", line)

    def _definer(self, path: str, method: str) -> Key | None:
        owner, _, name = method.rpartition(".")
        members = self.classes.inherited(("instance", path, owner), name)
        return (members[0][1], members[0][2]) if members else None

    def is_test_function(self, symbol: Symbol) -> bool:
        family = family_of(symbol.path)
        if symbol.kind not in CALLABLE_KINDS:
            return False
        head = self._data(symbol.path)[symbol.start : symbol.name_starts[-1]]
        return bool(family.test_function.search(head + symbol.name.encode()))

    def is_entry(self, symbol: Symbol) -> bool:
        """Return whether a Python test runner calls a function: as a test, or to set one up."""
        if symbol.kind not in CALLABLE_KINDS:
            return False
        is_shared = symbol.path.rpartition("/")[2] == family_of(symbol.path).fixture_file
        head = self._data(symbol.path)[symbol.start : symbol.name_starts[-1]]
        if b"fixture" in head or _SET_UP.match(symbol.name):
            return is_shared or is_test(symbol.path) or "test" in symbol.path
        return self.is_test_function(symbol) and bool(self.at(symbol.path, symbol.qualified))

    def _data(self, path: str) -> bytes:
        if path not in self._texts:
            self._texts[path] = self._genome.snapshot.read(path) or b""
        return self._texts[path]

    def _is_helper(self, path: str) -> bool:
        family = family_of(path)
        finds_tests = family.test_blocks or family.test_id != "{path}"
        return finds_tests and any(user != path for user in self._genome.users_of(path))

    def _blocks_in(self, path: str) -> tuple[list[_Block], Nesting[str]]:
        if path not in self._blocks:
            has_blocks = is_test(path) and family_of(path).test_blocks
            blocks = list(self._read_blocks(path)) if has_blocks else []
            spans = ((block.start, block.end, block.case.name) for block in blocks)
            self._blocks[path] = blocks, Nesting(spans, "")
        return self._blocks[path]

    def _read_blocks(self, path: str) -> Iterator[_Block]:
        from empryo.genome.syntax.cache import parse  # It is slow to import.

        syntax = parse(self._genome.snapshot.source(path), keep=False)
        around: list[_Block] = []
        for name in syntax.nodes_at(rb"\b[xf]?(?:it|test|describe|suite|context)(?=[.(])"):
            call = name
            while call.parent and call.parent.start_byte == name.start_byte:
                if call.parent.type not in ("call_expression", "member_expression"):
                    break
                call = call.parent
            arguments = call.child_by_field_name("arguments")
            kind = _BLOCK.match(name.text or b"")
            if not (kind and arguments and arguments.named_child_count > 1):
                continue
            around = [block for block in around if block.end >= call.end_byte]
            if around and not around[-1].is_group:
                continue
            title = syntax.text(arguments.named_children[0]).strip("\"'`")
            title = f"{around[-1].case.name} > {title}" if around else title or "(no title)"
            case = Case(path, title, syntax.source.line_of(call.start_byte))
            around.append(_Block(call.start_byte, call.end_byte, case, bool(kind["group"])))
            yield around[-1]

    @cached_property
    def _uses_unittest(self) -> bool:
        """Whether the tests are all in classes, and nothing in the project mentions pytest."""
        genome = self._genome
        if any(path.endswith(("conftest.py", "pytest.ini")) for path in genome.snapshot.paths):
            return False
        tests = [path for path in genome.files if is_test(path) and path.endswith(".py")]
        settings = filter(_PYTHON_SETTINGS.fullmatch, genome.snapshot.paths)
        if any(b"pytest" in self._data(path) for path in settings):
            return False
        return not any("pytest" in genome.imports(path) for path in tests) and all(
            self._is_unittest(self._lineage(path, case.name.rpartition(".")[0]))
            for path in tests[:_SAMPLED_FILES]
            for case in self.in_file(path)[:1]
            if case.name
        )

    def _lineage(self, path: str, owner: str) -> list[Symbol]:
        keys = [key[1:] for key in self.classes.lineage(path, owner) if key[1]]
        return [base for key in keys for base in self._genome.named(*key)]

    def _is_unittest(self, lineage: list[Symbol]) -> bool:
        return any("TestCase" in str(base.bases) for base in lineage)

    @cached_property
    def _selects_by_line(self) -> bool:
        """Whether the runner takes `path:line`, as Vitest does from version 3."""
        return bool(_VITEST_WITH_LINES.search(self._data("package.json")))


def _is_inside(name: str, group: str) -> bool:
    return name.startswith((f"{group}.", f"{group} > "))
