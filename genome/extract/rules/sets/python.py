"""The members that Python and its standard library take by name, and what their calls return."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from tree_sitter import Node

from empryo.genome.base.source import encode
from empryo.genome.extract.facts import ANY_NAME, BY_NAME, UNKNOWN, Term, member_of
from empryo.genome.extract.rules.code import Code, Found, Text
from empryo.genome.extract.rules.vocabulary import (
    DOTTED,
    Argument,
    Arguments,
    Call,
    Defined,
    Keys,
    Keywords,
    Outside,
    Part,
    Receiver,
    Refers,
    Returns,
    RuleSet,
    Scans,
    Slot,
    ThisClass,
    Visits,
    Wrapped,
)
from empryo.genome.languages import is_test

_MANGLED = re.compile(r"_([^\W_]\w*?)(__\w*[^\W_]_?)")
_NAMESPACES = [
    rb"%b(?:\[|\.get\(|\.pop\()" % mapping
    for mapping in (b"__dict__", rb"vars\(\w+\)", rb"globals\(\)")
]
"""Patterns that start with plain text are searched for many times faster than one alternation."""
_BRACE_FIELD = re.compile(r"\{\{|\{(\w*)((?:\.\w+)*)")
_PERCENT_FIELD = re.compile(r"%\((\w+)\)")
_HOLE = re.compile(r"\{[^{}]*\}|%(?:\(\w+\))?[sd]")


def _sources(code: Code, node: Node) -> list[Node]:
    """Return the expressions that a variable is assigned or loops over, or else `node` itself."""
    nodes = [node]
    for _ in range(3):
        nodes = [source for node in nodes for source in _assigned(code, node) or [node]][:8]
    return nodes


def _assigned(code: Code, node: Node) -> list[Node]:
    if node.type not in ("identifier", "attribute"):
        return []
    name = code.syntax.text(node)
    owner, _, last = name.rpartition(".")
    if owner in ("self", "cls"):
        name = f"{code.scopes.at(node.start_byte).nearest('class').owner}.{last}"
    holder = code.scopes.lookup(name, node.start_byte) or code.by_name.get(name)
    origins = holder.origins if holder else ()
    return [origin[1] for origin in origins if origin[0] in ("value", "each")]


class _Held(Part):
    """The strings that a variable in some argument may hold."""

    def __init__(self, argument: Argument) -> None:
        self.argument = argument

    def nodes(self, found: Found) -> Sequence[Node]:
        given = self.argument.nodes(found)
        return [node for each in given for node in _sources(found.code, each) if node != each]


class _Sorted(Part):
    """What a getter is applied to: an item of the collection that it is the key of, if any."""

    def term(self, found: Found) -> Term | None:
        keyword = found.node.parent
        if keyword and keyword.type == "keyword_argument" and keyword.parent:
            call = keyword.parent.parent
            assert call
            callee, items = call.children[0], keyword.parent.named_children[0]
            if found.code.syntax.text(callee).endswith(".sort"):
                items = callee.children[0]
            return found.code.terms.wrap("element", found.code.terms.value(items))
        return UNKNOWN


class _Attribute(Part):
    """The attribute that a `getattr` without a default names."""

    def term(self, found: Found) -> Term | None:
        names = list(Argument(1).texts(found))
        is_plain = len(names) == 1 and len(found.arguments) == 2
        member = Argument(0).member(found, names[0].text) if is_plain else None
        return member and ("alias", member)


def _template(code: Code, node: Node) -> str:
    """Return the text that an expression builds, with `*` for each part that is computed."""
    if node.type == "string":
        inside = code.syntax.chars[node.children[0].end_byte : node.children[-1].start_byte]
        return _HOLE.sub("*", inside)
    if node.type == "binary_operator":
        left, operator, right = (node.child_by_field_name(f) for f in ("left", "operator", "right"))
        if left and right and operator and node.descendant_count < 100:
            return _template(code, left) + (_template(code, right) if operator.type == "+" else "")
    if node.type == "call" and code.syntax.text(node.children[0]).endswith(".format"):
        return _template(code, node.children[0].children[0])
    return "*"


def _patterns(code: Code, name: Node, *, is_own: bool = False) -> list[str]:
    """Return the patterns, such as `visit_*`, of the names that an expression is built to be.

    One as wide as `_*` counts only for a class's or a module's own names.
    """
    built = (re.sub(r"\*+", "*", _template(code, node)) for node in _sources(code, name))
    patterns = (each for each in built if "*" in each and re.fullmatch(r"[\w*]+", each))
    return [each for each in patterns if each.strip("*_") or (is_own and each == "_*")]


def _namespace(code: Code, node: Node) -> Term | None:
    """Return the `x` of `x.__dict__`, `vars(x)` or `asdict(x)`."""
    parts = node.named_children
    if node.type == "attribute" and code.syntax.text(parts[-1]) == "__dict__":
        return code.terms.value(parts[0])
    if node.type == "call" and code.syntax.text(parts[0]).rpartition(".")[2] in ("vars", "asdict"):
        return next(map(code.terms.value, parts[-1].named_children), None)
    return None


def _read_namespaces(code: Code) -> None:
    """Read the keys of `x.__dict__`, `vars(x)` and `globals()`."""
    for holder in chain.from_iterable(map(code.syntax.nodes_at, _NAMESPACES)):
        if holder.type not in ("subscript", "call") or holder.named_child_count < 2:
            continue
        mapping, key = holder.named_children[:2]
        if holder.type == "call":
            mapping, key = mapping.children[0], next(iter(key.named_children), key)
        is_global = code.syntax.text(mapping) == "globals()"
        if not (owner := _namespace(code, mapping)) and not is_global:
            continue
        for start, name in code.strings(key):
            term = member_of(owner, name) if owner else ("name", name)
            code.use(term, start, start + len(encode(name)), "label")
        is_stored = holder.parent and holder.parent.child_by_field_name("left") == holder
        patterns = _patterns(code, key, is_own=is_global)
        for pattern in patterns or _any_name(code, key) * (is_global and not is_stored):
            code.dispatch(owner, pattern, key)


def _read_dispatch(found: Found) -> None:
    code, owner = found.code, Argument(0).term(found)
    for name in found.arguments[1:2]:
        is_own = code.syntax.text(found.arguments[0]) in ("self", "cls")
        patterns = _patterns(code, name, is_own=is_own)
        for pattern in patterns or _any_name(code, name) * _is_imported(code, owner):
            code.dispatch(owner, pattern, name)


def _read_members(found: Found) -> None:
    """Read `getmembers(module)`, which takes all of a module's names."""
    owner = Argument(0).term(found)
    if _is_imported(found.code, owner) and not is_test(found.code.syntax.source.path):
        found.code.dispatch(owner, ANY_NAME, found.arguments[0])


def _any_name(code: Code, name: Node) -> list[str]:
    """Return the pattern for a name of which nothing is known. Tests only inspect what is there."""
    is_known = all(any(code.strings(source)) for source in _sources(code, name))
    return [] if is_known or is_test(code.syntax.source.path) else [ANY_NAME]


def _is_imported(code: Code, owner: Term | None) -> bool:
    binding = code.scopes.top.bindings.get(owner[1]) if owner and owner[0] == "name" else None
    return bool(binding) and owner is not None and owner[1] not in code.by_name


def _format_texts(code: Code, node: Node) -> Iterator[Text]:
    for source in _sources(code, node):
        while source.type == "parenthesized_expression":
            source = source.named_children[0]
        for string in source.children if source.type == "concatenated_string" else [source]:
            yield from code.strings(string) if string.type == "string" else ()


def _read_format(found: Found) -> None:
    """Read the attributes in fields such as `{0.floor}`, and the fields that `**vars(x)` fills."""
    code, terms, position = found.code, found.code.terms, 0
    listed = found.node.children[-1].named_children
    splats = [node.named_children[0] for node in listed if node.type == "dictionary_splat"]
    is_map = code.syntax.text(found.match["callee"][0]).endswith("_map")
    mapping = next(iter(found.arguments if is_map else splats), None)
    for text in _format_texts(code, found.receiver) if found.receiver else ():
        for field in _BRACE_FIELD.finditer(text.text):
            if (key := field[1]) is None:
                continue
            start, term = text.start + len(encode(text.text[: field.start(1)])), None
            if not key or key.isdecimal():
                term = Argument(int(key or position)).term(found)
                position += not key
            elif key in found.keywords:
                term = Argument(keyword=key).term(found)
            elif mapping and (owner := _namespace(code, mapping)):
                code.use(term := member_of(owner, key), start, start + len(encode(key)))
            elif mapping and code.syntax.text(mapping) == "locals()":
                term = terms.name(key, found.node.start_byte)[0]
            start += len(encode(key))
            for name in field[2].split(".")[1:]:
                term, end = member_of(term or UNKNOWN, name), start + 1 + len(encode(name))
                code.use(term, start + 1, end)
                start = end


def _read_percent_formats(code: Code) -> None:
    for operator in code.syntax.nodes_at(rb"% ?(?:vars\(|\w+\.__dict__)"):
        parts = operator.named_children if operator.type == "binary_operator" else []
        if parts and (owner := _namespace(code, parts[-1])):
            for text in _format_texts(code, parts[0]):
                for field in _PERCENT_FIELD.finditer(text.text):
                    start = text.start + len(encode(text.text[: field.start(1)]))
                    code.use(member_of(owner, field[1]), start, start + len(encode(field[1])))


def _read_mangled_names(code: Code) -> None:
    """Read `x._Base__n` as a use of the class `Base` and of its member `__n`."""
    members = [term for term in code.uses if term[0] == "member" and "__" in term[2][2:-1]]
    for term in members:
        if parts := _MANGLED.fullmatch(term[2]):
            is_bound = parts[1] in code.scopes.top.bindings
            owner = code.terms.bound(code.scopes.top.bindings[parts[1]]) if is_bound else None
            owner = owner or ("ancestor", term[1], parts[1])
            for start, end, kind in code.uses[term]:
                middle = start + 1 + len(encode(parts[1]))
                by_name = kind if kind in BY_NAME else "string"
                code.use(owner, start + 1, middle, by_name)
                code.use(member_of(owner, parts[2]), middle, end, by_name)


def _read_enum_keys(code: Code) -> None:
    """Read `Color["RED"]`."""
    for match in code.syntax.matches("generic"):
        base, key = match["base"][0], match["argument"][0]
        if key.type == "string" and re.search(r"(^|\.)[A-Z][a-z]\w*$", code.syntax.text(base)):
            owner = ("deriving", code.terms.value(base), _ENUMS)
            for start, name in code.strings(key):
                code.use(member_of(owner, name), start, start + len(encode(name)))


def _read_class_patterns(code: Code) -> None:
    """Read the `size` of `case Jar(size=2)`, which is an attribute and no parameter."""
    for match in code.syntax.matches("keyword") if b"case " in code.syntax.source.data else ():
        name, callee = match["keyword"][0], code.terms.value(match["callee"][0])
        if name.parent and name.parent.type == "keyword_pattern":
            text, use = code.syntax.text(name), (*name.byte_range, "value")
            if use in (keywords := code.uses.get(("keyword", callee, text), [])):
                keywords.remove(use)
                if not keywords:
                    del code.uses["keyword", callee, text]
            code.use(
                member_of(code.terms.wrap("instance", callee), text), *name.byte_range, "value"
            )


def _has_default(found: Found) -> bool:
    return len(found.arguments) > 2


def _called(name: str, why: str, *bases: str) -> Outside:
    """Return the rule for methods that a base class calls by the pattern of their names."""
    place = Defined(name, kind="method|field")
    return Outside(place, "callback", why, by_name=True, bases=bases)


_ENUMS = "enum.Enum enum.IntEnum enum.StrEnum enum.Flag enum.IntFlag"
_GETATTR = "builtins.getattr"
_TOLERANT = Call(
    "builtins.hasattr", "builtins.setattr", "builtins.object.__setattr__", "inspect.getattr_static"
)
_COPIES = Call("dataclasses.replace", "copy.replace", "attr.evolve", "attrs.evolve")
_SAME_ITEMS = ("list", "sorted", "reversed", "iter", "tuple", "set", "frozenset")
_SLOTS = Defined("__slots__", kind="field")

RULES = RuleSet(
    Refers(
        Call(_GETATTR, "builtins.delattr", when=lambda found: not _has_default(found)),
        Argument(1),
        of=Argument(0),
    ),
    Refers(Call(_GETATTR, when=_has_default), Argument(1), of=Argument(0), kind="label"),
    Refers(_TOLERANT, Argument(1), of=Argument(0), kind="label"),
    Refers(
        Call(_GETATTR, "builtins.hasattr", "builtins.setattr"),
        _Held(Argument(1)),
        of=Argument(0),
        kind="label",
    ),
    Visits(Call(_GETATTR, "builtins.hasattr"), _read_dispatch),
    Visits(Call("inspect.getmembers"), _read_members),
    Refers(Call("operator.attrgetter"), Arguments(), of=_Sorted(), spelling=DOTTED),
    Refers(Call("operator.methodcaller"), Argument(0), of=_Sorted()),
    Refers(_COPIES, Keywords(), of=Argument(0)),
    Refers(Call("*._replace"), Keywords(), of=Receiver()),
    Refers(_SLOTS, Slot("value"), of=ThisClass(), kind="label"),
    Refers(_SLOTS, Keys(Slot("value")), of=ThisClass(), kind="label"),
    Refers(Defined("__match_args__", kind="field"), Slot("value"), of=ThisClass()),
    Visits(Call("*.format", "*.format_map"), _read_format),
    Returns(_COPIES, Argument(0)),
    Returns(Call("copy.copy", "copy.deepcopy"), Argument(0)),
    Returns(Call("*._replace"), Receiver()),
    Returns(Call(_GETATTR), _Attribute()),
    Returns(
        Call("builtins.type", when=lambda f: len(f.arguments) == 1), Wrapped("class", Argument(0))
    ),
    Returns(Call("builtins.next"), Wrapped("element", Argument(0))),
    Returns(
        Call(*(f"builtins.{name}" for name in _SAME_ITEMS)),
        Wrapped("many", Wrapped("element", Argument(0))),
    ),
    _called(r"visit_\w+", "ast calls it by its name", "ast.NodeVisitor", "ast.NodeTransformer"),
    _called(r"(do|help|complete)_\w+", "cmd calls it by its name", "cmd.Cmd"),
    _called(
        r"do_[A-Z]+",
        "http.server calls it by its name",
        "http.server.BaseHTTPRequestHandler",
        "http.server.SimpleHTTPRequestHandler",
    ),
    Outside(
        Call("atexit.register", when=lambda f: not f.arguments), "hook", "Python calls it at exit"
    ),
    Outside(
        Defined("__getattr__|__dir__|__all__|__version__", inside=""),
        "hook",
        "Python and its tools look it up by its name",
        by_name=True,
    ),
    Scans(_read_namespaces),
    Scans(_read_percent_formats),
    Scans(_read_enum_keys),
    Scans(_read_mangled_names),
    Scans(_read_class_patterns),
)
