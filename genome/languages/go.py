"""Define the profile of Go."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from empryo.genome.languages.profile import Family, Import, Language, framed, text_of, words

_NOT_IN_PACKAGE_NAME = re.compile(r"[./]v\d+$|(?<=/)go-|[-.]go$")


def _read_import(spec: Node) -> Iterator[Import]:
    *aliases, path = (text_of(node) for node in spec.named_children if node.type != "comment")
    path = path.strip('"`')
    name = aliases[0] if aliases else _NOT_IN_PACKAGE_NAME.sub("", path).rpartition("/")[2]
    yield Import(path, bind={".": "*", "_": ""}.get(name, name.replace("-", "")))


_RESERVED = """break case chan const continue default defer else fallthrough for func go goto if
    import interface map package range return select struct switch type var _"""

FAMILY = Family(
    name="go",
    indent="\t",
    visibility="folder",
    modules="by_name:GoModules",
    read_import=_read_import,
    embeds=True,
    private=re.compile(r"[a-z_]"),
    # Parameters then hide nothing in their own header, as in `func f(config config.Config)`.
    members="body",
    literals=frozenset({"interpreted_string_literal", "raw_string_literal", "int_literal"}),
    builtin_members=frozenset({"Close", "Error", "Len", "Name", "Read", "String", "Write"}),
    wrappers=words("type_declaration const_declaration var_declaration var_spec_list"),
    tests=re.compile(r"_test\.go$"),
    test_function=re.compile(rb"func (Test(?!Main\Z)|Example|Fuzz)\w*\Z"),
    test_id="{name}",
    settings=re.compile(r"(^|/)go\.mod$"),
    structural=re.compile(r"\binterface\b"),
    frames={
        **framed("source_file"),
        **framed("block statement_list", "func _() {", "}"),
        **framed("const_declaration", "const (", ")"),
        **framed("var_spec_list", "var (", ")"),
        **framed("type_declaration", "type (", ")"),
        **framed("field_declaration_list", "type _ struct {", "}"),
        **framed("interface_type", "type _ interface {", "}"),
    },
    reserved=words(_RESERVED),
    implicit_methods=re.compile(
        r"(Go)?String|Error|Format|Unwrap|Is|As|(Unm|M)arshal[A-Z]\w*|Gob(En|De)code|IsZero|Scan"
        r"|Value|LogValue|WriteTo|ReadFrom|Flush|Hijack|Timeout|Temporary|Close|Seek|WriteString"
    ),
    entry_names=re.compile("main|init"),
    test_names=re.compile(r"main|init|(Test|Benchmark|Example|Fuzz)([^a-z]\w*)?"),
    serialisers=(
        re.compile(
            rb"\b(json|xml|gob|yaml|toml|bson|env|db|form|mapstructure)"
            rb"(?:\.(?:Marshal|Unmarshal|New..coder)|:\")"
        ),
        re.compile(rb'`[^`]*\b(json|xml|yaml|toml|bson|env|db|form|mapstructure):"[\w-]'),
    ),
    build_files=r"go\.work|go\.sum",
    includes=rb"//go:(?P<data>embed)\b.*",
)

LANGUAGE = Language("go", "go", ("go",), FAMILY)
