"""Define the profile of Java, and what the other JVM languages share with it."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from empryo.genome.languages.profile import Family, Import, Language, framed, text_of, words

BUILD_FILES = r"pom\.xml|[^/]*\.gradle(\.kts)?|\.classpath|build\.sbt"


def import_path(segments: Sequence[Node], bind: str = "") -> Import:
    """Read a dotted import, guessing where its package ends.

    A package that is left over among the names is still found, as a member of the one before it.
    """
    words = [text_of(segment) for segment in segments]
    longest = len(words) if bind == "*" else len(words) - 1
    package = next((at for at in range(1, longest) if words[at][:1].isupper()), longest)
    return Import(".".join(words[:package]), segments[package:], bind or words[-1])


def segments_of(path: Node, qualifier: str) -> list[Node]:
    """Return the names in a path that nests to the left, through the field `qualifier`."""
    segments = []
    while before := path.child_by_field_name(qualifier):
        segments.append(path.child_by_field_name("name") or path)
        path = before
    return [path, *reversed(segments)]


def _read_import(node: Node) -> Iterator[Import]:
    is_star = any(child.type == "asterisk" for child in node.children)
    for path in node.children:
        if path.type in ("identifier", "scoped_identifier"):
            yield import_path(segments_of(path, "scope"), "*" if is_star else "")


def jvm_tests(suffixes: str) -> re.Pattern[str]:
    return re.compile(rf"(^|/)src/(test|\w+Test)/|(Tests?|Spec|Suite|[a-z]IT)\.({suffixes})$")


COLLECTIONS = "List ArrayList LinkedList Set HashSet TreeSet Collection Iterable Queue Deque"
BUILTIN_MEMBERS = """add addAll append apply build builder charAt clear close compareTo contains
    containsKey equals filter flatMap flush forEach format get getClass getKey getMessage getName
    getValue hashCode hasNext indexOf isEmpty iterator length map name next of put read remove
    replace run set size split startsWith stream substring toString trim value values write"""

_RESERVED = """_ abstract assert boolean break byte case catch char class const continue default do
    double else enum extends false final finally float for goto if implements import instanceof int
    interface long native new null package private protected public return short static strictfp
    super switch synchronized this throw throws transient true try void volatile while"""

FAMILY = Family(
    name="java",
    methods_apart=True,
    visibility="declared",
    world="jvm",
    roots=True,
    read_import=_read_import,
    members="implicit",
    selves={"this": "instance", "super": "super"},
    identifier=re.compile(r"(?!\d)[\w$]+"),
    literals=frozenset({"string_literal"}),
    # `var` names no type, so the value decides.
    generics={**dict.fromkeys(COLLECTIONS.split(), "many"), "var": "opaque"},
    builtin_members=frozenset(BUILTIN_MEMBERS.split()),
    wrappers=frozenset({"field_declaration", "constant_declaration"}),
    decorators=frozenset({"annotation", "marker_annotation"}),
    tests=jvm_tests("java"),
    test_function=re.compile(rb"@(Parameterized|Repeated)?Test\b"),
    test_id="{owner}#{member}",
    names_files=True,
    frames={
        **framed("program"),
        **framed("block constructor_body", "class C { void f() {", "}}"),
        **framed("class_body enum_body_declarations", "class C {", "}"),
        **framed("interface_body", "interface I {", "}"),
        **framed("annotation_type_body", "@interface A {", "}"),
        **framed("enum_body", "enum E {", "}"),
        **framed("formal_parameters", "record R(", ") {}"),
    },
    separators={"enum_body": b",", "formal_parameters": b","},
    kept=(rb"public|protected|private",),
    modifiers=rb"static|final|default|synchronized|volatile|transient|sealed|non-sealed",
    reserved=words(_RESERVED),
    implicit_methods=re.compile(
        r"toString|equals|hashCode|finalize|clone|(read|write)Object|readObjectNoData|readResolve"
        r"|writeReplace"
    ),
    entry_names=re.compile("main"),
    serialisers=(
        re.compile(rb"\b(Serializable|ObjectMapper|Gson|Json[A-Z][a-z]+|XmlRootElement|Entity)\b"),
        re.compile(
            rb'@(JsonProperty|SerializedName|Column)\(.*"|@JsonIgnore|\b(transient|static)\s(?!.*serialVersionUID)'
        ),
    ),
    build_files=BUILD_FILES,
)

LANGUAGE = Language("java", "java", ("java",), FAMILY)
