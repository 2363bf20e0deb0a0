"""Define the profile of Python."""

import keyword
import re
import warnings

from empryo.genome.base.source import decode
from empryo.genome.languages.profile import Family, Imported, Language, framed, is_script, words

LOADED = re.compile(rb"""import_(?:module|(?<=__import_)_)\(\s*["']([\w.]+)""")
"""A module that is loaded by a literal name, which checkers follow. A pattern that starts with
plain text is searched for many times faster."""
STANDARD_NAMES = {
    "abc": "ABC ABCMeta abstractmethod",
    "collections": "ChainMap Counter OrderedDict defaultdict deque namedtuple",
    "collections.abc": "Awaitable Callable Collection Generator Iterable Iterator Mapping Sequence",
    "contextlib": "ExitStack asynccontextmanager contextmanager suppress",
    "dataclasses": "asdict dataclass field",
    "datetime": "timedelta timezone",
    "decimal": "Decimal",
    "enum": "Enum IntEnum StrEnum",
    "functools": "cache cached_property lru_cache partial reduce wraps",
    "pathlib": "Path PurePath",
    "typing": """Annotated Any ClassVar Final Generic Literal NamedTuple Optional Protocol Self
        TYPE_CHECKING TypeVar TypedDict Union cast overload""",
}
"""What a Python name most likely is, when nothing in the project says otherwise."""


def _hints(data: bytes, imported: Imported) -> set[str]:
    """Return the names that may be modules: each imported one, or any word if parsing failed."""
    if imported is None:
        return set(re.findall(r"\w+", decode(data)))
    dotted = (
        module + name if module.endswith(".") else f"{module}.{name}" for module, name in imported
    )
    names = {name if name.startswith(".") else name.rpartition(".")[2] for name in dotted}
    return names.union(map(decode, LOADED.findall(data)))


def _compile_error(data: bytes) -> tuple[int, str] | None:
    """Return an error that no Python accepts. Other failures may be a newer Python's syntax."""
    import ast

    parsed = False
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(data)
            parsed = True
            compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        if parsed or isinstance(error, IndentationError) or "codec can't decode" in error.msg:
            return max(error.lineno or 1, 1), error.msg
    except (ValueError, RecursionError, MemoryError):
        pass
    return None


_COLLECTIONS = """list List set Set frozenset FrozenSet deque Deque Sequence Iterable
    Iterator Collection MutableSequence AsyncIterable AsyncIterator Generator AsyncGenerator"""
_MAPPINGS = "dict Dict Mapping MutableMapping defaultdict DefaultDict OrderedDict"

FAMILY = Family(
    name="python",
    reserved=frozenset(keyword.kwlist),
    constructors=frozenset({"__init__", "__new__", "__post_init__"}),
    root_class="object",
    selves={"self": "instance", "cls": "class", "super": "super", "Self": "class"},
    members="body",
    modules="python:Modules",
    private=re.compile("_"),
    wrappers=frozenset({"decorated_definition", "expression_statement"}),
    literals=words("""string concatenated_string integer float true false list dictionary set tuple
        list_comprehension dictionary_comprehension set_comprehension"""),
    decorators_wrap=True,
    decorator_kinds={
        "overload": "overload",
        **dict.fromkeys(("property", "cached_property", "setter", "deleter"), "property"),
    },
    generics={
        **dict.fromkeys(_COLLECTIONS.split(), "many"),
        **dict.fromkeys(_MAPPINGS.split(), "mapping"),
        **dict.fromkeys(("tuple", "Tuple"), "tuple"),
        **dict.fromkeys(("Optional", "Union", "Final", "ClassVar", "Awaitable", "Mapped"), "same"),
        **dict.fromkeys(("type", "Type"), "class"),
        **dict.fromkeys(("Literal", "Any", "object"), "opaque"),
        **dict.fromkeys(("QuerySet", "RelatedManager"), "rows"),
        "Annotated": "first",
    },
    builtin_members=frozenset(
        name for kind in (str, bytes, list, dict, set, int) for name in dir(kind)
    )
    | {"read", "write", "close", "name", "path"},
    pragma=re.compile(
        rb"^#!|coding[:=]|^#\s*(mypy|ruff|flake8|pyright|ty|type|fmt):|(?i:copyright|licen[cs]e)"
    ),
    tests=re.compile(r"(^|/)(test_[^/]*|[^/]*_tests?|tests)\.py$"),
    test_function=re.compile(rb"^(?!.*\bfixture\b.*\bdef ).*\bdef\s+test\w*\Z", re.DOTALL),
    test_class=re.compile("Test"),
    test_id="{path}::{scoped}",
    fixture_file="conftest.py",
    settings=re.compile(
        r"(^|/)(pyproject\.toml|ty\.toml|pyrightconfig\.json|setup\.cfg|\.python-version"
        r"|py\.typed|(__builtins__|builtins)\.pyi)$"
    ),
    is_checker_setting=lambda path, data: path.endswith((".toml", ".json")),
    measured=True,
    hints=_hints,
    compile_error=_compile_error,
    embedded_in=lambda path, read: (
        path.endswith((".ipynb", ".pyw", ".pyx", ".wsgi", ".asgi", ".tac"))
        or is_script(path, read, rb"python|pypy|\buv\b")
    ),
    blocks="colon",
    line_comments=(b"#",),
    fillers={"block": b"pass"},
    structural=re.compile(r"[(, .]Protocol[\[,)]"),
    frames=framed("module block"),
    library_methods=re.compile(
        r"loads?|dumps?|read(line|lines|into)?|write(lines)?|flush|seek|tell|fileno|a?close"
        r"|get|keys|items|values|emit|filter|format|default|encode|decode|send|throw"
    ),
    test_names=re.compile(r"test\w*|Test\w*"),
    stubs={".py": ".pyi", ".pyi": ".py"},
    file_names=words("__name__ __file__ __spec__ __doc__ globals"),
    folder_names=words("__package__ __path__"),
    checker_files=r"\.?mypy\.ini|pyrefly\.toml|\.?ruff\.toml|\.basedpyright/baseline\.json",
    checker_sections={"setup.cfg": rb"^\[mypy\b.*(?:\n(?!\[).*)*"},
)

LANGUAGE = Language("python", "python", ("python",), FAMILY)
