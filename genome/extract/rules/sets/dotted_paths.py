"""Dotted paths to Python code, such as `"shop.layers.Guard"`, and the calls that patch by name."""

import re
import sys
from collections.abc import Sequence

from tree_sitter import Node

from empryo.genome.base.source import decode, encode
from empryo.genome.extract.facts import UNKNOWN, Term, UseKind, member_of
from empryo.genome.extract.rules.code import Code, Found
from empryo.genome.extract.rules.document import Document
from empryo.genome.extract.rules.embedded import module_term
from empryo.genome.extract.rules.python_parts import DictKeys, Unknown
from empryo.genome.extract.rules.vocabulary import (
    DOTTED,
    Argument,
    Call,
    Keywords,
    Modules,
    Part,
    Refers,
    Rule,
    RuleSet,
    Scans,
    Spelling,
    Visits,
)
from empryo.genome.languages import is_test
from empryo.genome.syntax.nodes import ancestors

_QUOTED_PATH = re.compile(
    rb"""["'](?:\w[\w-]* ?= ?)?([A-Za-z_]\w*+(?:[.:][A-Za-z_]\w*+)++)(?=["'])"""
)
"""A whole string, or the value of an entry point in `setup.py`."""
_IN_MESSAGE = re.compile(rb"""['<]((?:[a-z_]\w*+\.)++[A-Z]\w*+)(?='| object at)""")
"""A class as `repr` and messages give it."""
_BUILT_PATH = re.compile(
    r"""(?:f["']\{(?P<field>[\w.]+)\}|(?P<term>[\w.]+) *\+ *["'])\.(?P<rest>\w[\w.]*)["']"""
)
_FILE_NAME = re.compile(
    r"\.(py[ic]?|txt|md|rst|json|toml|ya?ml|ini|cfg|conf|html?|xml|csv|js|ts|css|log|db|sqlite3?"
    r"|png|jpe?g|svg|pdf|zip|gz|sh|lock|env|com|org|net)$"
)
_LOADS = re.compile(r"(^|[._])(import_\w+|include|from_object|load_object|resolve_name|run)$")
_NEVER_LOADED = re.compile(r"(?i)ignore|exclude|skip|expected|deprecated|removed")
_ONLY_NAMES = re.compile(r"(?i)logg|logs|level|assert|warn|task$")


def is_file_name(text: str) -> bool:
    return bool(_FILE_NAME.search(text))


def add_chain(file: Code | Document, start: int, text: str, first: Term, kind: UseKind) -> Term:
    """Add a use for each name of a dotted text whose first name is `first`, and return the last."""
    term = first
    for index, name in enumerate(re.split("[.:]", text)):
        term = member_of(term, name) if index else first
        end = start + len(encode(name))
        file.use(term, start, end, kind)
        start = end + 1
    return term


def add_path(file: Code | Document, start: int, text: str, kind: UseKind) -> None:
    add_chain(file, start, text, module_term(re.split("[.:]", text)[0]), kind)


def _read_strings(code: Code) -> None:
    """Add each string that is a dotted path, unless another rule has said what it is."""
    matches = list(_QUOTED_PATH.finditer(code.syntax.source.data))
    taken = {use[0] for uses in code.uses.values() for use in uses} if matches else ()
    for match in matches:
        text, start = decode(match[1]), match.start(1)
        is_standard = text.partition(".")[0] in sys.stdlib_module_names
        if start in taken or is_standard or is_file_name(text):
            continue
        string = code.syntax.node_at(*match.span(1)).parent
        is_whole = string and string.end_byte == match.end() + 1
        if string and string.type == "string" and is_whole and string.child_count == 3:
            add_path(code, start, text, "string" if _is_loaded(code, string, text) else "label")


def _read_messages(code: Code) -> None:
    """Add the classes in the messages that a test expects. Only a `repr` surely follows them."""
    data = code.syntax.source.data
    for match in _IN_MESSAGE.finditer(data) if is_test(code.syntax.source.path) else ():
        content, start = code.syntax.node_at(*match.span()), match.start(1)
        if content.type != "string_content":
            continue
        if data.endswith((b"<class '", b"<"), 0, start):
            add_path(code, start, decode(match[1]), "label")
        else:
            last = start + match[1].rindex(b".") + 1
            code.use(("maybe", module_term(decode(match[1]))), last, match.end(1), "label")


def _is_loaded(code: Code, string: Node, text: str) -> bool:
    """Return whether a string is a setting or a loader's argument, and no mere label."""
    names_class = text.rpartition(".")[2][0].isupper()
    for node in ancestors(string):
        if node.type == "pair" and node.child_by_field_name("key") == string:
            # A logger is configured under its module's name, and a table may map old names to new.
            if not names_class or node.named_children[-1].type == "string":
                return False
        elif node.type == "call":
            called = code.syntax.text(node.children[0])
            if called.endswith(("setup", "environ.setdefault")):
                return ":" in text or "SETTINGS_MODULE" in code.syntax.text(node)
            return bool(_LOADS.search(called)) and not _is_guarded(node)
        elif node.type in ("assignment", "augmented_assignment"):
            is_local = code.scopes.at(node.start_byte).nearest("function").kind == "function"
            setting = code.syntax.text(node.children[0])
            is_label = not names_class and _ONLY_NAMES.search(setting)
            return not (is_local or is_label or _NEVER_LOADED.search(setting))
    return False


def _is_guarded(call: Node) -> bool:
    return any(node.type in ("try_statement", "with_statement") for node in ancestors(call))


class _Patched(Part):
    """The first argument of a patch: an object, or its dotted path."""

    def term(self, found: Found) -> Term | None:
        target = Argument(0, "target")
        if text := next(target.texts(found), None):
            return module_term(text.text.replace(":", "."))
        return target.term(found)


def _read_built_target(found: Found) -> None:
    """Read a patch's target that begins with a variable, as `f"{MODULE}.now"` does."""
    code, target = found.code, next(iter(_TARGET.nodes(found)), None)
    built = _BUILT_PATH.fullmatch(code.syntax.text(target)) if target else None
    if not (target and built):
        return
    head, owner = built["field"] or built["term"], UNKNOWN
    if head.endswith(".__name__") and head.count(".") == 1:
        owner = code.terms.name(head.partition(".")[0], target.start_byte)[0]
    elif (constant := code.by_name.get(head)) and "value" in constant.match:
        for start, text in code.strings(constant.match["value"][0]):
            add_path(code, start, text, "string")
            owner = module_term(text)
    start = target.start_byte + len(encode(built.string[: built.start("rest")]))
    add_chain(code, start, built["rest"], member_of(owner, built["rest"].split(".")[0]), "string")


def _may_be_absent(found: Found) -> bool:
    return not found.keywords.keys().isdisjoint(("create", "raising"))


def _patch(origins: list[str], names: Part, of: Part) -> list[Rule]:
    """Return the rules for a patch, which needs its target unless it is told to create it."""
    spelling = DOTTED if isinstance(of, Modules) else Spelling()
    needed = Call(*origins, when=lambda found: not _may_be_absent(found))
    optional = Call(*origins, when=_may_be_absent)
    return [Refers(needed, names, of, spelling), Refers(optional, names, of, spelling, "label")]


def _mock(name: str) -> list[str]:
    """Return the origins of `patch` or one of its members, in `mock` and in pytest-mock."""
    owners = ("unittest.mock", "mock", "*.mock", "<*mocker>", "pytest_mock.*()")
    spelled = f"<*mocker.patch>.{name.removeprefix('patch.')}"
    return [
        *(f"{owner}.{name}" for owner in owners),
        "builtins.patch" if name == "patch" else spelled,
    ]


def _names_object(found: Found) -> bool:
    return not any(Argument(0, "target").texts(found))


class _PatchedObject(Argument):
    """The first argument of `monkeypatch.setattr`, unless it is a dotted path."""

    def term(self, found: Found) -> Term | None:
        return super().term(found) if _names_object(found) else None


class _Spread(Part):
    """The dictionaries that a call spreads as keywords."""

    def nodes(self, found: Found) -> Sequence[Node]:
        listed = found.node.children[-1].named_children if found.node.type == "call" else []
        return [node for node in listed if node.type == "dictionary_splat"]


_MOCKS = Call(*(f"*.{name}" for name in ("Mock", "MagicMock", "AsyncMock", "configure_mock")))
_CONFIGURED = Spelling(r"\A(?P<name>\w+)\.(return_value|side_effect)\b")
_MONKEYPATCH = ["<*>.setattr", "<*>.delattr"]
_TARGET = Argument(0, "target")
_OPTIONS = ("target", "spec", "create", "spec_set", "autospec", "new_callable")
_IMPORTS = ("importlib.import_module", "builtins.__import__", "runpy.run_module")

RULES = RuleSet(
    *_patch(_mock("patch"), _TARGET, Modules()),
    *_patch(_mock("patch.multiple"), _TARGET, Modules()),
    *_patch(_mock("patch.dict"), Argument(0, "in_dict"), Modules()),
    *_patch(_mock("patch.multiple"), Keywords(but=_OPTIONS), _Patched()),
    *_patch([*_mock("patch.object"), "<*mocker>.spy"], Argument(1, "attribute"), _TARGET),
    *_patch(_MONKEYPATCH, _TARGET, Modules()),
    *_patch(_MONKEYPATCH, Argument(1, "name"), _PatchedObject(0, "target")),
    Refers(
        Call(*_IMPORTS, when=lambda found: not _is_guarded(found.node)),
        Argument(0, "name"),
        Modules(),
        DOTTED,
    ),
    Refers(
        Call(*_IMPORTS, when=lambda found: _is_guarded(found.node)),
        Argument(0, "name"),
        Modules(),
        DOTTED,
        "label",
    ),
    Visits(Call(*_mock("patch"), *_MONKEYPATCH), _read_built_target),
    Refers(_MOCKS, DictKeys(_Spread()), Unknown(), _CONFIGURED, "label"),
    Scans(_read_strings),
    Scans(_read_messages),
)
