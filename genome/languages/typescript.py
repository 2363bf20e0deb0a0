"""Define the profile of TypeScript, and of the dialects that follow its rules."""

import re
from collections.abc import Iterator
from dataclasses import replace

from empryo.genome.base.source import decode
from empryo.genome.languages.markup import scanner_named
from empryo.genome.languages.masks import blank, scripts_only
from empryo.genome.languages.profile import Family, Imported, Language, framed, is_script, words

GLOBAL = "<global>"
"""The hint of a file whose declarations every other file can see."""
AUGMENTS = "<augments>"
"""Starts the hint that names a module to which the file adds declarations."""

_SPECIFIER = re.compile(
    rb"""(?:from(?<!\wfrom)|import(?<!\wimport)(?:\s*\()?|require(?<!\wrequire)\s*\("""
    rb"""|<reference\s+path\s*=)\s*["'`]([^"'`\s]+)["'`]"""
)
"""Here and below, a leading `\\b` would make the search several times slower."""
_AUGMENTED = re.compile(rb"""declare(?<!\wdeclare)\s+module\s*["']([^"'\s]+)["']""")
_MODULE = re.compile(rb"^(\xef\xbb\xbf)?(import[\s{*\"']|export[\s{*])", re.MULTILINE)
_GLOBALS = re.compile(rb"declare(?<!\wdeclare)\s+global\b|export(?<!\wexport)\s+as\s+namespace\b")
GLOBAL_NAMES = """AbortController AbortSignal Array ArrayBuffer ArrayLike AsyncGenerator
    AsyncIterable Awaited BigInt Blob Body BodyInit Boolean Buffer Bun Cache Comment Crypto
    CryptoKey CustomEvent DataView Date Deno Document Element Error Event EventTarget Exclude
    Extract File FormData Function Generator HTMLElement Headers HeadersInit Image Infinity
    InstanceType Intl Iterable Iterator JSON JSX Location Map Math MessageEvent NaN Node NodeJS
    NonNullable Notification Number Object Omit Option Parameters Partial Pick Promise PromiseLike
    Proxy Range RangeError ReadableStream Readonly ReadonlyArray Record Reflect RegExp Request
    RequestInit Required Response ResponseInit ReturnType Selection Set Storage String Symbol
    SyntaxError Text TextDecoder TextEncoder TransformStream TypeError URL URLSearchParams
    Uint8Array WeakMap WeakSet WebSocket Window Worker WritableStream __dirname __filename afterAll
    afterEach alert arguments assertType atob beforeAll beforeEach btoa caches clearInterval
    clearTimeout confirm console crypto decodeURI decodeURIComponent describe document encodeURI
    encodeURIComponent expect expectTypeOf exports fetch global globalThis history isFinite isNaN it
    jest localStorage location module navigator parseFloat parseInt performance process prompt
    queueMicrotask require self sessionStorage setInterval setTimeout structuredClone test undefined
    vi window"""
_UNSEPARATED_SIGNATURE = re.compile(
    rb"""( [\w>\])}'"] [ \t]* \r?\n                   # the end of a member
           (?: [ \t]* (?:(?://|/?\*).*)? \r?\n )*+   # comments and blank lines
           [ \t]* ) [ \t] < (?= \s* (?:[A-Z]|const\s) )""",
    re.VERBOSE,
)
_RESERVED = """break case catch class const continue debugger default delete do else enum export
    extends false finally for function if import in instanceof new null return super switch this
    throw true try typeof var void while with yield await let static implements interface package
    private protected public"""
_BUILTIN_MEMBERS = """add apply at bind call catch clear concat constructor delete endsWith entries
    every filter finally find findIndex flat flatMap forEach get has includes indexOf join json keys
    length map match message name pop push reduce replace set shift size slice some sort splice
    split startsWith test text then toJSON toLowerCase toString trim type unshift value values"""
_COLLECTIONS = "Array ReadonlyArray Set ReadonlySet Iterable AsyncIterable Generator"


def _hints(data: bytes, imported: Imported) -> Iterator[str]:
    """Read from the text, since JSDoc imports too and the grammar rejects some valid files."""
    yield from map(decode, _SPECIFIER.findall(data))
    yield from (AUGMENTS + decode(name) for name in _AUGMENTED.findall(data))
    if _GLOBALS.search(data) or not _MODULE.search(data):
        yield GLOBAL


def _repair(data: bytes) -> bytes:
    """Add the `;` that the grammar needs before a generic call signature; fix `export type *`."""

    def separated(match: re.Match[bytes]) -> bytes:
        line = data[data.rfind(b"\n", 0, match.start()) + 1 : match.start()].lstrip()
        return match[0] if line.startswith((b"*", b"/*")) else match[1] + b";<"

    return re.sub(
        rb"\bexport type \*", b"export      *", _UNSEPARATED_SIGNATURE.sub(separated, data)
    )


def _is_checker_setting(path: str, data: bytes) -> bool:
    name = path.rpartition("/")[2]
    return name.startswith(("tsconfig", "jsconfig")) or b'"compilerOptions"' in data


FAMILY = Family(
    name="typescript",
    indent="  ",
    identifier=re.compile(r"#?(?!\d)[\w$]+"),
    reserved=words(_RESERVED),
    constructors=frozenset({"constructor"}),
    selves={"this": "instance", "super": "super"},
    modules="typescript:Modules",
    typed_callbacks=True,
    shares_references=True,
    exports_everything=False,
    wrappers=words(
        "export_statement lexical_declaration variable_declaration ambient_declaration "
        "expression_statement"
    ),
    literals=frozenset({"string", "template_string", "number", "true", "false", "array", "regex"}),
    generics={
        **dict.fromkeys(_COLLECTIONS.split(), "many"),
        **dict.fromkeys(("Promise", "Readonly", "Partial", "Required", "NonNullable"), "same"),
        **dict.fromkeys(("Pick", "Omit", "Awaited"), "first"),
    },
    builtin_members=frozenset(_BUILTIN_MEMBERS.split()),
    pragma=re.compile(
        rb"^///\s*<|@ts-(no)?check|@jsx|@(module|file|fileoverview|packageDocumentation)\b"
        rb"|eslint-disable(?!-)|#(end)?region|(?i:copyright|licen[cs]e)"
    ),
    tests=re.compile(r"[._](test|spec)\.[cm]?[jt]sx?$|(^|/)__tests__/|(^|/)test/[^/]*$"),
    test_blocks=True,
    test_id="{path}:{line}",
    embedded_in=lambda path, read: (
        path.endswith((".mdx", ".html")) or is_script(path, read, rb"node|tsx|bun\b|deno")
    ),
    repair=_repair,
    measured=True,
    settings=re.compile(r"\.json$|(^|/)svelte\.config\.m?[jt]s$"),
    includes=rb"\btemplateUrl\s*:\s*(?P<data>)[\"'`].*",
    is_checker_setting=_is_checker_setting,
    hints=_hints,
    shorthands=dict.fromkeys(
        ("shorthand_property_identifier", "shorthand_property_identifier_pattern"), b": "
    ),
    frames={
        **framed("program statement_block"),
        **framed("class_body", "class _ {", "}"),
        **framed("interface_body object_type", "interface _ {", "}"),
        **framed("enum_body", "enum _ {", "}"),
        **framed("object", "const _ = {", "}"),
    },
    separators={"object": b",", "enum_body": b","},
    reserved_members=True,
    implicit_methods=re.compile(
        r"toJSON|to(Locale)?String|valueOf|then|handleEvent"
        r"|(connected|disconnected|adopted|attributeChanged)Callback"
    ),
    library_methods=re.compile(r"next|return|throw|read|write|end|close|pipe|fetch"),
    stubs={".js": ".d.ts", ".mjs": ".d.mts", ".cjs": ".d.cts"},
    file_names=words("__filename module exports"),
    folder_names=words("__dirname"),
    expressions="expand",
    expansion=(b"=> {", b"}"),
    kept=(rb"export(?:\s+default)?", rb"declare", rb"public|protected|private"),
    modifiers=rb"static|override|readonly|accessor",
    checker_files=r"eslint\.config\.[^/]*|\.eslintrc[^/]*",
)

LANGUAGE = Language(
    "typescript",
    "typescript",
    ("ecmascript", "typescript"),
    FAMILY,
    markup=scanner_named("angular:read_inline"),
)
TSX = Language("tsx", "tsx", ("ecmascript", "typescript", "jsx"), FAMILY)
JAVASCRIPT = Language("javascript", "javascript", ("ecmascript", "javascript", "jsx"), FAMILY)
VUE = replace(LANGUAGE, name="vue", mask=scripts_only, markup=scanner_named("vue:read"))
SVELTE = replace(LANGUAGE, name="svelte", mask=scripts_only, markup=scanner_named("svelte:read"))
ANGULAR_TEMPLATE = replace(LANGUAGE, mask=blank, markup=scanner_named("angular:read"))


def manual_mock(path: str) -> str:
    """Return the file that Jest and Vitest take for a module's mock."""
    folder, slash, name = path.rpartition("/")
    return f"{folder}{slash}__mocks__/{name}"
