"""Define the profile of Rust."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from empryo.genome.languages.profile import Family, Import, Language, framed, text_of, words

CHILD = "mod:"
"""Starts the specifier of `mod a;`, which goes on with the inline modules around it: `mod:b/a`."""
AT_PATH = "path:"
"""Starts the specifier of a module with a `#[path]` attribute."""

_PATH_ATTRIBUTE = re.compile(r'#\[\s*path\s*=\s*"([^"]+)"')


def _inline_modules(node: Node) -> list[str]:
    """Return the names of those around `node`, outermost first."""
    names: list[str] = []
    while node.parent:
        node = node.parent
        if node.type == "mod_item":
            names.insert(0, text_of(node.child_by_field_name("name")))
    return names


def _file_module(item: Node) -> Import:
    name, before = text_of(item.child_by_field_name("name")), item.prev_sibling
    while before and before.type in ("attribute_item", "line_comment"):
        if path := _PATH_ATTRIBUTE.match(text_of(before)):
            return Import(AT_PATH + path[1], bind=name)
        before = before.prev_sibling
    return Import(CHILD + "/".join((*_inline_modules(item), name)), bind=name)


def _segments(path: Node | None) -> list[Node]:
    nodes: list[Node] = []
    while path and path.type == "scoped_identifier":
        nodes += path.children_by_field_name("name")
        path = path.child_by_field_name("path")
    return [*([path] if path else []), *reversed(nodes)]


def _leaves(declaration: Node) -> Iterator[tuple[list[Node], str]]:
    """Yield each whole path in a `use` tree, with the name that it binds."""
    pending: list[tuple[list[Node], Node]] = [
        ([], tree) for tree in declaration.children_by_field_name("argument")
    ]
    while pending:
        prefix, tree = pending.pop()
        path = [*prefix, *_segments(tree.child_by_field_name("path"))]
        if tree.type == "use_list":
            pending += [(prefix, child) for child in tree.named_children if not child.is_extra]
        elif tree.type == "scoped_use_list":
            pending += [(path, node) for node in tree.children_by_field_name("list")]
        elif tree.type == "use_wildcard":
            yield [*prefix, *_segments(next(iter(tree.named_children), None))], "*"
        else:
            alias = tree.child_by_field_name("alias")
            path = path if alias else [*prefix, *_segments(tree)]
            path = path[:-1] if len(path) > 1 and path[-1].type == "self" else path
            yield path, text_of(alias or path[-1])


def _used(declaration: Node) -> Iterator[Import]:
    for path, bind in _leaves(declaration):
        names = [node for node in path if node.type not in ("crate", "self", "super")]
        start = [node.type for node in path[: len(path) - len(names)]]
        if start == ["crate"]:
            yield Import("crate", names, bind)
        elif start:
            # What an inline module takes from around it in the file, it sees already.
            levels = start.count("super") - len(_inline_modules(declaration))
            if levels > 0 or (levels == 0 and names):
                yield Import("/".join(["super"] * levels) or "self", names, bind)
        elif len(names) > 1 and text_of(names[0]) == bind:
            # In `use parse::parse`, the first name cannot mean what is being bound.
            yield Import(bind, names[1:], bind)
        else:
            yield Import(None, names, bind)


def _read_import(node: Node) -> Iterator[Import]:
    if node.type == "use_declaration":
        yield from _used(node)
    elif node.type == "mod_item":
        yield _file_module(node)
    elif node.type == "extern_crate_declaration":
        name, alias = (text_of(node.child_by_field_name(part)) for part in ("name", "alias"))
        yield Import(name, bind=alias or name)
    else:
        # The body of an inline module, in which `super` is this file.
        yield Import("self", bind="super")


_WRAPPERS = """Option Result Box Rc Arc Pin RefCell Mutex RwLock io::Result crate::Result
    anyhow::Result std::io::Result"""
_BUILTIN_MEMBERS = """as_bytes as_ref as_str borrow clear clone cmp collect contains count default
    end eq extend filter find first flush fmt from get insert into is_empty iter join kind last len
    lock map max min name new next parse path pop push read remove replace start take to_string
    unwrap write"""

_RESERVED = """Self _ abstract as async await become box break const continue crate do dyn else enum
    extern false final fn for if impl in let loop macro match mod move mut override priv pub ref
    return self static struct super trait true try type typeof unsafe unsized use virtual where
    while yield"""

FAMILY = Family(
    name="rust",
    modules="rust:Modules",
    read_import=_read_import,
    # The grammar takes the macro of the 2015 edition for the keyword.
    repair=lambda data: re.sub(rb"\btry!", b"tri!", data),
    roots=True,
    selves={"self": "instance", "Self": "class"},
    literals=frozenset({"string_literal", "integer_literal", "boolean_literal", "primitive_type"}),
    generics={
        **dict.fromkeys(_WRAPPERS.split(), "first"),
        **dict.fromkeys(("Vec", "VecDeque", "HashSet", "BTreeSet"), "many"),
    },
    builtin_members=frozenset(_BUILTIN_MEMBERS.split()),
    decorators=frozenset({"attribute_item"}),
    pragma=re.compile(rb"^/[/*]!|(?i:copyright|licen[cs]e)"),
    tests=re.compile(r"(^|/)tests/|(^|/|_)tests?\.rs$"),
    test_function=re.compile(rb"#\[(\w+::)?(rs)?test\b"),
    test_id="{scoped}",
    inline_tests=re.compile(r"(^|\.)tests?\."),
    settings=re.compile(r"(^|/)Cargo\.toml$"),
    shorthands=dict.fromkeys(("shorthand_field_initializer", "shorthand_field_identifier"), b": "),
    frames={
        **framed("source_file declaration_list"),
        **framed("block", "fn f() {", "}"),
        **framed("field_declaration_list", "struct S {", "}"),
        **framed("enum_variant_list", "enum E {", "}"),
    },
    separators={"field_declaration_list": b",", "enum_variant_list": b","},
    kept=(rb"pub(?:\s*\([^)]*\))?",),
    reserved=words(_RESERVED),
    entry_names=re.compile("main"),
    serialisers=(
        re.compile(
            rb"derive\([^)]*\b(Serialize|Deserialize|Parser|Args|Subcommand|ValueEnum|FromRow)\b"
        ),
        re.compile(rb"serde\([^)]*\b(rename\s*=|skip\s*[,)]|flatten)"),
    ),
    checker_files=r"\.cargo/config\.toml",
    build_files=r"Cargo\.lock|rust-toolchain(\.toml)?",
    includes=rb"\binclude(?P<data>_str|_bytes)?!\s*\([^;]*",
    checker_sections={"Cargo.toml": rb"^\s*\[(?:workspace\.)?lints\b.*(?:\n(?!\s*\[).*)*"},
)

LANGUAGE = Language("rust", "rust", ("rust",), FAMILY)
