"""Define the fields of a profile: what Empryo must be told about a language, besides queries."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from empryo.genome.base.source import decode
from empryo.genome.languages.markup.model import NO_MARKUP, Markup

if TYPE_CHECKING:
    from tree_sitter import Node as Node
else:
    # Profiles name the type only in annotations, and reading commands must not load tree-sitter.
    Node = object

GenericRole = Literal["same", "first", "many", "rows", "mapping", "tuple", "class", "opaque"]
Imported = list[tuple[str, str]] | None
"""Pairs of a module and a name taken from it. `None` if the grammar could not read the file."""

Frame = tuple[bytes, bytes]

NOTHING = re.compile(r"(?!)")


class Import(NamedTuple):
    """Describes an import that a query cannot take apart by itself."""

    module: str | None
    """Its specifier. With `None`, the first of `names` is looked up in the file instead."""
    names: Sequence[Node] = ()
    """The names taken from the module, each from the one before. Each is a use."""
    bind: str = ""
    """The name that the result gets in the file. With `*`, all of its names come in."""
    prefix: str = ""
    """The prefix that the first of `names` is written without, such as `A.` in `A.{B, C}`."""


@dataclass(frozen=True, eq=False)
class Family:
    """Holds the rules that one or more languages follow."""

    name: str

    # How names are found
    visibility: Literal["file", "folder", "declared", "project", "linked"] = "file"
    """Whose top-level names a file sees without importing them: nobody's; those of its folder;
    those that declare the same `@package`; everyone's; or those of which it sees a declaration."""
    world: str = ""
    """A name shared by families that can use one another's packages, as on the JVM."""
    modules: str = ""
    """The `module:Class` in `resolve.modules` with the family's own rules for imports, if any."""
    read_import: Callable[[Node], Iterable[Import]] = lambda node: ()
    """Reads what the query captures as `@import.custom`."""
    roots: bool = False
    """A module can be named without being imported, as in `lists:map` or `crate::a`."""
    files_are_types: bool = False
    """A file is itself a struct, as in Zig."""
    exports_everything: bool = True
    private: re.Pattern[str] = NOTHING
    """Names that a star import leaves behind."""
    members: Literal["receiver", "body", "implicit"] = "receiver"
    """Where a member can be named alone: nowhere; in the class body only; in its methods too."""
    selves: Mapping[str, Literal["instance", "class", "super"]] = field(default_factory=dict)
    """The words that mean the enclosing class."""
    extension_methods: bool = False
    """A top-level method that a file can name may be called on any value."""
    embeds: bool = False
    """A base is also a field that is named after it, as in Go."""
    methods_apart: bool = False
    """A variable never hides a method of its name."""
    structural: re.Pattern[str] | None = None
    """The headers of interfaces that a type implements just by having their members."""
    ignores_case: bool = False
    names_files: bool = False
    """Whether a file that is named after a top-level type must keep that type's name."""
    constructors: frozenset[str] = frozenset()
    """Members that a call of their class runs. One named after its class needs no entry."""
    root_class: str = ""
    """The base that every class has anyway, so that naming it adds nothing."""
    constructors_are_namesakes: bool = False
    """Any function that is named after its class is one, where the query cannot tell."""
    identifier: re.Pattern[str] = re.compile(r"[^\W\d]\w*")
    literals: frozenset[str] = frozenset()
    """Node types whose value has a built-in type."""
    generics: Mapping[str, GenericRole] = field(default_factory=dict)
    """A generic type's name, and how its values relate to its arguments."""
    typed_callbacks: bool = False
    """A function written in place takes its parameters' types from where it goes."""
    shares_references: bool = False
    """A member's references include those of what it overrides, and of the other overrides."""
    builtin_members: frozenset[str] = frozenset()
    """Member names that are too common on built-in types to guess from."""

    # What belongs to a definition
    clauses: bool = False
    """Overloads are the clauses of one function, and the first shows it best."""
    wrappers: frozenset[str] = frozenset()
    """Node types around a definition that belong to it."""
    tails: frozenset[str] = frozenset()
    """Node types after a definition that belong to it, such as the text of a heredoc."""
    decorators: frozenset[str] = frozenset({"decorator"})
    """Node types of decorators and attributes, inside the definition's node or just before it."""
    decorators_wrap: bool = False
    """They are only ever in one of `wrappers`."""
    decorator_kinds: Mapping[str, str] = field(default_factory=dict)
    """A decorator's last name, and the kind of definition that it makes."""
    pragma: re.Pattern[bytes] = re.compile(rb"^#!|(?i:copyright|licen[cs]e)")
    """A comment that belongs to no definition: one that begins with this, or that heads the file
    and holds it."""

    # What the grammar gets wrong
    repair: Callable[[bytes], bytes] = lambda data: data
    """Rewrites valid code that the grammar rejects, keeping every offset and line."""
    compile_error: Callable[[bytes], tuple[int, str] | None] = lambda data: None
    """The line and message of an error that no version of the language accepts."""

    # Tests
    tests: re.Pattern[str] = NOTHING
    inline_tests: re.Pattern[str] = NOTHING
    """The qualified names of tests that are in an ordinary source file."""
    test_function: re.Pattern[bytes] = re.compile(rb"(?!)")
    """A test's definition, from its first decorator to the end of its name."""
    test_class: re.Pattern[str] = re.compile("")
    """The names of the classes in which runners look for tests."""
    test_blocks: bool = False
    """Its tests are calls, such as `test("adds", ...)`."""
    test_id: str = "{path}"
    """What selects one test for the usual runner. `ProjectTests.id_of` fills it in."""
    fixture_file: str | None = None
    """The file in which a folder's tests find their fixtures."""

    # Checking
    lenient_checkers: bool = False
    """Its checkers accept a missing module or member, so the built-in checks always look too."""
    measured: bool = False
    """Whether its grammar and references are measured on real code, and so can be relied on."""
    settings: re.Pattern[str] = NOTHING
    """Paths of files that can change how every source file is resolved or checked."""
    is_checker_setting: Callable[[str, bytes], bool] = lambda path, data: False
    """Whether a file of `settings`, with this content, can loosen a checker."""
    checker_files: str = ""
    """A pattern for the files that configure only a checker, and that the index does not follow."""
    build_files: str = ""
    """The same for build files. A batch may add to them what its new code needs."""
    checker_sections: Mapping[str, bytes] = field(default_factory=dict)
    """By file name, a pattern for the only part of a file that configures a checker."""
    includes: bytes = b""
    """A pattern for code that includes another file, with a group `data` if it only embeds it."""
    hints: Callable[[bytes, Imported], Iterable[str]] = lambda data, imported: ()
    """`Facts.hints`, from a file's bytes and the names that it imports."""
    embedded_in: Callable[[str, Callable[[], bytes]], bool] = lambda path, read: False
    """Whether a file that Empryo does not read as source can import this code."""

    # Editing
    frames: Mapping[str, Frame] = field(default_factory=dict)
    """The containers whose members can be edited, each with what to put around a member so that
    it parses alone. A container is a node type, or `container/member` for one type of member."""
    separators: Mapping[str, bytes] = field(default_factory=dict)
    """The containers whose members form a list, each with the token between them."""
    terminator: bytes = b""
    """What must end each top-level definition, where the grammar does not insist on it."""
    fillers: Mapping[str, bytes | None] = field(default_factory=dict)
    """The containers that cannot be empty, each with a statement that does nothing, if any."""
    blocks: Literal["braces", "colon", "end", "aligned"] = "braces"
    """What makes a block: braces; a colon and indentation; a closing word; or an expression whose
    lines are aligned by eye, so that they can be shifted but never rescaled."""
    expansion: Frame | None = None
    """What takes the place of the `=` or `=>` of an expression body, and what ends the block."""
    expressions: Literal["keep", "expand", "infer"] = "keep"
    """An expression body that is set to one expression stays one; or always becomes a block; or
    stays one, and cannot become a block unless its type is written."""
    line_comments: tuple[bytes, ...] = (b"//", b"/*", b"* ", b"*/")
    """How the lines of comments begin."""
    flush: re.Pattern[bytes] = re.compile(rb"(?!)")
    """Lines that stay at the left edge, whatever the code around them does."""
    shorthands: Mapping[str, bytes] = field(default_factory=dict)
    """Node types that name a field and a variable at once, each with what goes between the two."""
    kept: tuple[bytes, ...] = ()
    """Patterns of the modifiers that `replace` keeps, unless the code has one of that pattern."""
    modifiers: bytes = rb"(?!)"
    """A pattern of the modifiers that `replace` keeps only if the code has no modifier at all."""
    indent: str = "    "
    """The indentation unit of a file that has no indented line to learn from."""
    reserved: frozenset[str] = frozenset()
    reserved_members: bool = False
    """Whether a member can be named with a reserved word."""
    implicit_methods: re.Pattern[str] = NOTHING
    """Names of the methods that the language or its standard library looks for on any object."""
    entry_names: re.Pattern[str] = NOTHING
    """Names of the functions that run because of their name."""
    test_names: re.Pattern[str] = NOTHING
    """The same in a test file."""
    serialisers: tuple[re.Pattern[bytes], re.Pattern[bytes]] | None = None
    """Patterns for a library that stores fields under their names, which is group 1, and for a
    field that says itself under which name it is stored."""
    library_methods: re.Pattern[str] = NOTHING
    """Names of the methods that libraries call on objects that they are given."""
    stubs: Mapping[str, str] = field(default_factory=dict)
    """The suffix of the file that declares the types of a module, by the module's suffix."""
    file_names: frozenset[str] = frozenset()
    """Global names whose value depends on the file that uses them."""
    folder_names: frozenset[str] = frozenset()
    """Global names whose value depends only on that file's folder."""

    def key_of(self, member: Node) -> str:
        """Return the key of a member's container in `frames` and `separators`."""
        container = member.parent.type if member.parent else ""
        exact = f"{container}/{member.type}"
        return exact if exact in self.frames or exact in self.separators else container

    @property
    def dollar_is_letter(self) -> bool:
        """Whether `$` can be part of a name, as in JavaScript, and is not a sigil as in a shell."""
        return bool(self.identifier.fullmatch("a$"))

    @property
    def is_indented(self) -> bool:
        """Whether indentation makes a block, as in Python."""
        return self.blocks == "colon"

    @property
    def braces(self) -> bool:
        return self.blocks == "braces"


@dataclass(frozen=True, eq=False)
class Language:
    """Ties a grammar and its queries to a family."""

    name: str
    grammar: str
    queries: tuple[str, ...]
    family: Family
    mask: Callable[[bytes], bytes] | None = None
    """Blanks out what the grammar should not see, keeping every offset and line."""
    dialect: Callable[[bytes], Language | None] = lambda data: None
    """Another language that a file with this suffix turns out to be written in."""
    markup: Callable[[bytes], Markup] = lambda data: NO_MARKUP
    """Finds the code that is outside what the grammar sees, or inside its strings."""
    markup_language: Language | None = None
    """The language of that code, if it is another."""


def framed(containers: str, opening: str = "", closing: str = "") -> dict[str, Frame]:
    """Return entries for `Family.frames`."""
    frame = (opening and f"{opening}\n").encode(), (closing and f"\n{closing}").encode()
    return dict.fromkeys(containers.split(), frame)


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def text_of(node: Node | None) -> str:
    return decode(node.text or b"") if node else ""


def is_script(path: str, read: Callable[[], bytes], interpreter: bytes = b"") -> bool:
    """Return whether a file with no suffix, or a CGI script, has a `#!` line that matches."""
    if "." in path.rpartition("/")[2] and not path.endswith((".cgi", ".fcgi")):
        return False
    first_line = read()[:200].partition(b"\n")[0]
    return first_line.startswith(b"#!") and bool(re.search(interpreter, first_line))


def dotted(name: str) -> str:
    """Return `a.b` for `a::b` and `\\a\\b`."""
    return re.sub(r"::|\\", ".", "".join(name.split())).strip(".")
