"""What a rule can say. A rule has a *place* at which it applies, and *parts* that it reads there.

    Refers(Call("unittest.mock.patch.object"), Argument(1), of=Argument(0))

says that argument 1 of such a call, counted from 0, names a member of argument 0. A rule set that
needs another part subclasses `Part`.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

from tree_sitter import Node

from empryo.genome.base.source import encode
from empryo.genome.extract.facts import Term, UseKind, member_of
from empryo.genome.extract.rules.code import Code, Found, Text

# Places


class Call:
    """A call of something with one of these origins, or its use as a decorator.

    An origin is a dotted name as the file's imports give it, however the code spells it:
    `unittest.mock.patch`, `builtins.getattr`, or `fastapi.FastAPI().get` for a method of an
    instance. `<mocker>.patch` goes by the receiver's spelling. A `*` matches anything, except in
    the last part, so `*.filter` is that method of any receiver.
    """

    def __init__(self, *origins: str, when: Callable[[Found], object] | None = None) -> None:
        self.names = {origin.rpartition(".")[2] for origin in origins}
        self.methods = {name for name in self.names if f"*.{name}" in origins}
        """The names that fit on any receiver, whose origins need not be worked out."""
        self.when, self._origins = when, origins

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """It is compiled on first use, since few rules ever meet a call with their name."""
        escaped = (re.escape(origin).replace(r"\*", ".*") for origin in self._origins)
        return re.compile("|".join(escaped), re.DOTALL)


@dataclass(frozen=True)
class Defined:
    """A definition or an assignment. The conditions are regular expressions that match whole."""

    name: str = ".*"
    _: KW_ONLY
    kind: str = ".*"
    inside: str = ".*"
    """The qualified name of its parent, which is empty at the top level."""
    path: str = ".*"
    file: Callable[[Code], object] | None = None
    """A condition on the whole file. It spares asking `when` about each definition."""
    when: Callable[[Found], object] | None = None


def mentions(text: bytes) -> Callable[[Code], bool]:
    """Return the condition that a file has this text."""
    return lambda code: text in code.syntax.source.data


@dataclass(frozen=True)
class Accessed:
    """A member `x.name`, or a keyword `x(name=...)`, whose name matches this regular expression."""

    name: str
    when: Callable[[Found], object] | None = None


@dataclass(frozen=True)
class Captured:
    """A node that the language's query captures under this name. `Slot` reads its other parts."""

    capture: str
    when: Callable[[Found], object] | None = None


Place = Call | Defined | Accessed | Captured

# Parts


class Part:
    """Something at a place, which can be read as text that holds names, or as a value."""

    def nodes(self, found: Found) -> Sequence[Node]:
        return ()

    def texts(self, found: Found) -> Iterator[Text]:
        for node in self.nodes(found):
            yield from found.code.strings(node)

    def term(self, found: Found) -> Term | None:
        """Return its value, or `None` if the place has no such part and the rule does not apply."""
        nodes = self.nodes(found)
        return found.code.terms.value(nodes[0]) if nodes else None

    def member(self, found: Found, name: str) -> Term | None:
        """Return what `name` means when it is looked up in this."""
        term = self.term(found)
        return term and member_of(term, name)

    def uses(self, found: Found, chain: Sequence[Text]) -> Iterator[tuple[Term, int, int]]:
        """Yield the term and the span of each name in a chain that starts in this."""
        term = None
        for start, name in chain:
            term = member_of(term, name) if term else self.member(found, name)
            if term is None:
                break
            yield term, start, start + len(encode(name))


@dataclass(frozen=True)
class Argument(Part):
    """The argument at a position, from 0, or with a keyword."""

    position: int | None = None
    keyword: str = ""

    def nodes(self, found: Found) -> Sequence[Node]:
        if self.keyword in found.keywords:
            return found.keywords[self.keyword][1:]
        return () if self.position is None else found.arguments[self.position : self.position + 1]


@dataclass(frozen=True)
class Arguments(Part):
    """Every positional argument from `first` on."""

    first: int = 0

    def nodes(self, found: Found) -> Sequence[Node]:
        return found.arguments[self.first :]


@dataclass(frozen=True)
class Keywords(Part):
    """The names of the keyword arguments."""

    but: tuple[str, ...] = ()

    def texts(self, found: Found) -> Iterator[Text]:
        keywords = found.keywords.items()
        return (Text(pair[0].start_byte, name) for name, pair in keywords if name not in self.but)


@dataclass(frozen=True)
class Keys(Part):
    """The keys of a dictionary literal."""

    of: Part

    def nodes(self, found: Found) -> Sequence[Node]:
        pairs = (pair for node in self.of.nodes(found) for pair in node.named_children)
        return [pair.named_children[0] for pair in pairs if pair.type == "pair"]


@dataclass(frozen=True)
class Slot(Part):
    """What the query captures under this name. `Slot("value")` is what a definition is assigned."""

    capture: str

    def nodes(self, found: Found) -> Sequence[Node]:
        return found.match.get(self.capture, ())


class Receiver(Part):
    """The `x` of `x.name` or `x.name()`."""

    def nodes(self, found: Found) -> Sequence[Node]:
        return [found.receiver] if found.receiver else ()

    def term(self, found: Found) -> Term | None:
        return found.receiver_term or super().term(found)


class Name(Part):
    """The name of the definition or the member itself."""

    def texts(self, found: Found) -> Iterator[Text]:
        if found.name:
            yield found.name
        elif found.definition:
            yield Text(found.definition.name.start_byte, found.definition.text)


@dataclass(frozen=True)
class ThisClass(Part):
    """The class around the place, or with `outward`, a class around that."""

    outward: int = 0

    def term(self, found: Found) -> Term | None:
        classes = found.classes()[self.outward :]
        return ("symbol", classes[0].owner) if classes and classes[0].owner else None


class InScope(Part):
    """The names that code at the place can see."""

    def member(self, found: Found, name: str) -> Term | None:
        term, is_reference = found.code.terms.name(name, found.node.start_byte)
        return term if is_reference else None


class Modules(Part):
    """The top-level Python modules, with which a dotted path starts."""

    def member(self, found: Found, name: str) -> Term | None:
        return ("path", "python", name)


@dataclass(frozen=True)
class Wrapped(Part):
    """A part's value inside a term of one argument, such as `instance`, `many` or `element`."""

    form: str
    of: Part

    def term(self, found: Found) -> Term | None:
        term = self.of.term(found)
        return term and found.code.terms.wrap(self.form, term)


class Deriving(Part):
    """A class or an instance, but only if it derives from a class with one of these origins.

    That is decided when the file is linked, so the base may be any number of files away.
    """

    def __init__(self, of: Part, *bases: str) -> None:
        self.of, self.bases = of, " ".join(bases)

    def term(self, found: Found) -> Term | None:
        term = self.of.term(found)
        return term and ("deriving", term, self.bases)


@dataclass(frozen=True)
class Spelling:
    """How names are written in a text: each match's group `name`, split at `separator`.

    Each name after a separator is a member of the one before it.
    """

    pattern: str = r"\A(?P<name>[^\W\d]\w*)\Z"
    separator: str = ""

    def chains(self, text: Text) -> Iterator[list[Text]]:
        for match in re.finditer(self.pattern, text.text):
            start = text.start + len(encode(text.text[: match.start("name")]))
            pieces = [match["name"]]
            if self.separator:
                pieces = re.split(f"({self.separator})", match["name"])
            chain = []
            for piece in pieces:
                chain.append(Text(start, piece))
                start += len(encode(piece))
            yield chain[::2]


DOTTED = Spelling(r"\A(?P<name>[^\W\d]\w*(?:[.:][^\W\d]\w*)*)\Z", "[.:]")

# Rules


@dataclass(frozen=True)
class Refers:
    """The names in `names` are members of `of`."""

    place: Place
    names: Part
    of: Part
    spelling: Spelling = Spelling()
    kind: UseKind = "string"
    sure: bool = True
    """Without it, the sites are only `likely`."""


@dataclass(frozen=True)
class Returns:
    """The call's value is that of `value`. A field that is assigned the call holds it too."""

    place: Call
    value: Part


@dataclass(frozen=True)
class Receives:
    """The function's parameters with one of these names get `value`, unless they have a type."""

    place: Defined
    names: str
    value: Part


@dataclass(frozen=True)
class Outside:
    """Something outside the code calls or supplies the definition at `place`."""

    place: Place
    role: str
    """One word for what it is, such as `test`, `hook`, `route` or `setting`."""
    why: str
    """A clause for users, such as "pytest calls it as a hook"."""
    _: KW_ONLY
    by_name: bool = False
    """Whether it is found by its name, so that a rename would unhook it."""
    keeps: str = ""
    """With `by_name`, a regular expression for the new names under which it is still found."""
    bases: tuple[str, ...] = ()
    """It applies only to a class that derives from one of these origins, or to a member of one."""
    detail: Part | None = None
    """A string to keep with it, such as a route's path."""


@dataclass(frozen=True)
class Scans:
    """A function that adds uses itself, for a notation that no other rule describes."""

    scan: Callable[[Code], None]


@dataclass(frozen=True)
class Visits:
    """A function that adds uses itself, at each place."""

    place: Place
    visit: Callable[[Found], None]


Rule = Visits | Refers | Returns | Receives | Outside | Scans


class RuleSet:
    """One framework's rules. With `imports`, only for files that import one of those packages."""

    def __init__(self, *rules: Rule, imports: Sequence[str] = ()) -> None:
        self.rules, self.imports = rules, frozenset(imports)
