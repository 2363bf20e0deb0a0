"""Read what an error about Python says. No other part of the policy looks at a message's words."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from empryo.genome.edit.checker import Diagnostic
from empryo.genome.gate.soft.kinds import Kind, kind_of

_FIT = (
    "(?:found|got|incompatible type|(?:expression|default) has type|always implicitly returns"
    "|(?:[vV]alue|Object|Argument|Expression) of type|^Type|^Yield type) {found}",
    "(?:[Ee]xpected|assignable to|(?:return|declared|parameter|yield) type"
    r"|(?:variable|argument|parameter) has type|(?:attribute|parameter) \S+ of type) {expected}",
    "to attribute {name}",
)
_WORDINGS: Mapping[Kind, Sequence[str]] = {
    "name": ("{name}",),
    "module": ("{module}",),
    "member": (
        "^Module (?:{module} )?has no (?:member|attribute) {name}",
        "^{name} is (?:unknown import symbol|not a known attribute of module {module})",
        "^Could not import {name} from {module}",
    ),
    "call": (
        r"\b(?:of|to|for|in)(?: function| (?:bound )?method| constructor| class)? {callee}",
        "(?:^Argument|keyword argument|^No parameter named) {name}",
    ),
    "attribute": (
        "^(?:Object of type |Object of class |Class |Item .* of )?{found} has no attribute {name}",
        "^Attribute {name} is not defined on .* in union {found}",
        "^Cannot access attribute {name} for class {part}",
        "^{name} is not a known attribute of {part}",
    ),
    "operation": (
        "(?:(?:objects|for object) of type|for types?|(?:Has|have) type) {found}(?: and {found})?",
        "^(?:(?:Object|Value) of type )?{found} (?:is not (?:iter|await|index)|cannot be used)",
        "^(?:Object of type )?{part} (?:is )?not callable",
        "(?:subscript object of type|not defined on type) {part}",
        r"\({part} and {part}\)",
    ),
    "argument": (*_FIT, r"^Argument (?:\S+ )?to(?: [a-z ]+)? {callee}", "in function {callee}"),
    "result": _FIT,
    "assignment": _FIT,
    "default": _FIT,
    "mismatch": _FIT,
}
"""How checkers word each kind. A `{field}` is in quotes, and a `{part}` is a found type that may
be only one member of a union."""

_BUILT_IN = re.compile(
    r"(None|Literal(String)?|bool|int|float\*?|complex|str|bytes|bytearray|list|dict|set|frozenset"
    r"|tuple|Coroutine(Type)?)(\[.*)?$"
)
_MUTABLE = {
    "dict": ("dict", "MutableMapping"),
    "list": ("list", "MutableSequence"),
    "set": ("set", "MutableSet"),
}
_GUESSED = re.compile(r"[&~]| -> |^TypeVar$|\| Unknown|Unknown \||\[[^]]*\|.*\[.*\|")
"""Matches the types on which checkers differ: narrowed, callable, guessed or deeply nested."""


@dataclass(frozen=True)
class Finding:
    """An error in terms that are the same for every checker. What it does not say is empty."""

    kind: Kind
    name: str
    """The variable, member, attribute or keyword that it is about."""
    module: str
    callee: str
    """The function that is called, such as `take` or `Bag.__init__`."""
    found: Sequence[str]
    """The types of the values that it objects to."""
    expected: str
    is_whole: bool
    """Whether `found` is known to be all that the values can be."""

    @property
    def is_plain(self) -> bool:
        """Whether each found type is one known class, and no union or guess."""
        vague = r"[|&~]|\b(Unknown|Any|object|Optional|Union)\b"
        return not any(re.search(vague, _without_arguments(found)) for found in self.found)

    @property
    def is_built_in(self) -> bool:
        """Whether each found type is plain, and one of the language's own."""
        return bool(self.found) and self.is_plain and all(map(_BUILT_IN.match, self.found))

    @property
    def is_guess(self) -> bool:
        return any(map(_GUESSED.search, self.found))

    @property
    def has_narrower_items(self) -> bool:
        """Whether it is a container of the expected sort, with only expected kinds of item."""
        wanted = {"Unknown", "Any", *re.findall(r"\w+", self.expected)}
        words = [re.findall(r"\w+", found) for found in self.found]
        return "|" in self.expected.partition("[")[2].rpartition("]")[0] and any(
            items and wanted >= {*items} and not wanted.isdisjoint(_MUTABLE.get(container, ()))
            for container, *items in filter(None, words)
        )

    @property
    def expects_scalar(self) -> bool:
        return self.expected in ("bool", "int", "float", "str", "bytes", "bytearray", "None")


def read_finding(error: Diagnostic) -> Finding:
    kind, headline = kind_of(error), error.message.partition("\n")[0]
    if kind == "operation":
        headline = " ".join([headline, *error.related])
    fields: dict[str, list[str]] = defaultdict(list)
    for wording in _WORDINGS.get(kind, ()):
        pattern, names = _compiled(wording, "`" if "`" in headline else '"')
        for match in pattern.finditer(headline):
            for name, value in zip(names, match.groups(), strict=True):
                fields[name] += filter(None, [value])
    name, module, callee, expected = (
        next(iter(fields[key]), "") for key in ("name", "module", "callee", "expected")
    )
    found = fields["found"] + fields["part"]
    return Finding(kind, name, module, callee, found, expected, not fields["part"])


def is_in_other_python(error: Diagnostic) -> bool:
    """Return whether a missing module or member exists in another version of Python."""
    return any(remark.startswith("available on") for remark in error.related)


def class_name(written: str) -> str:
    """Return `Bag` for `shop.Bag[int]`, `type[Bag]` or `<class 'Bag'>`, and `Self` for `Self@f`."""
    name = re.sub(r"^(type\[|<class ')|[^\w.].*", "", written)
    return name.rpartition(".")[2]


@cache
def _compiled(wording: str, quote: str) -> tuple[re.Pattern[str], list[str]]:
    field = re.compile(r"\{(\w+)\}")
    return re.compile(field.sub(f"{quote}([^{quote}]+){quote}", wording)), field.findall(wording)


def _without_arguments(written: str) -> str:
    while (shorter := re.sub(r"\[[^\[\]]*\]", "", written)) != written:
        written = shorter
    return written
