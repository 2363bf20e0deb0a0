"""Plants canaries: deliberate errors whose messages must name the file that the checker read.

A file gets a *definition* that holds a token of its own. A *probe* misuses a definition, the
file's own or one reached through an import, and the error for that misuse quotes the token.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from empryo.genome.base.source import Source, decode, encode
from empryo.genome.languages.masks import FRONTMATTER
from empryo.lsp_clients.canaries.conditional_code import c_branches, rust_conditions
from empryo.lsp_clients.canaries.import_probes import imported_modules
from empryo.lsp_clients.protocol.markers import end_of_code
from empryo.lsp_clients.specs.tables import CheckerFamily

_NAME = "_empryo_canary"
_TOKEN = "empryo_token_"
_COMMON_JS = re.compile(r"\bmodule\.exports\b|\bexports\.\w+\s*=")
_UNTYPED_FUNCTION = re.compile(r"\bdef\s+\w+\s*\((?:[^():]|\([^()]*\))*\)\s*:")
_SCRIPT = re.compile(
    rb"""<!--.*?-->|<svelte:head>.*?</svelte:head>
    |<script(?P<attributes>(?:\s(?:"[^"]*"|'[^']*'|[^>"'])*)?)>(?P<code>.*?)</script\s*>""",
    re.DOTALL | re.VERBOSE,
)
_LANG = re.compile(rb"""\blang\s*=\s*["']?(\w+)""")
_SHARED_SCRIPT = {
    "vue": (rb"(?s)(?!.*\bsetup\b)", b""),
    "svelte": (rb"(?s).*\bmodule\b", b' context="module"'),
}
"""For each kind of component, the attributes of its module's script: a pattern, and an example."""
_DIRECTIVE = re.compile(rb"#[ \t]*(?:pyright|mypy|pyrefly):(?![ \t]*ignore(?![-_]))[^\r\n]*")
_LEADING_COMMENTS = re.compile(rb"(?:\xef\xbb\xbf)?(?:[ \t\f]*(?:#[^\r\n]*)?(?:\r\n|\r|\n|\Z))*")


@dataclass(frozen=True)
class Planted:
    """A file's text with canaries in it."""

    data: bytes
    own_lines: range
    """The lines, from 0, that misuse the file's own definition."""
    import_lines: range
    """The lines that misuse whatever the file's imports lead to."""
    guards: Mapping[str, int] = field(default_factory=dict)
    """Words that are reported only if an edit is compiled, each with the line of that edit."""


def quoted_files(message: str) -> set[int]:
    """Return the numbers of the files whose tokens a message holds."""
    return set(map(int, re.findall(rf"{_TOKEN}(\d+)", message)))


def plant(
    family: CheckerFamily,
    source: Source,
    before: bytes,
    number: int,
    targets: Collection[int],
    *,
    needs_code: bool = True,
) -> Planted:
    """Add canaries to file `number`. `targets` are the numbers of the files to probe from it.

    Without `needs_code`, a Python file keeps only its comments to checkers, which spares a server
    from checking it all again.
    """
    token = f"{_TOKEN}{number}"
    if family.name == "c":
        return _c(family, source, before, token, targets)
    if family.name == "rust":
        return _rust(source, before, token)
    if family.cross_file_canary != "import":
        own = family.marker.replace("TOKEN", token).splitlines()
        return _insert(source, own, [], end_of_code(family, source))
    text, language_id = decode(source.data), family.language_id(source.path)
    modules = imported_modules(text, language_id) if targets else []
    if family.name == "python":
        return _python(source, text, token, modules, needs_code)
    if language_id == "astro":
        return _astro(source, token, modules)
    if language_id in _SHARED_SCRIPT:
        return _component(source, language_id, token, modules)
    return _typescript(source, text, token, modules, language_id.startswith("javascript"))


def _python(source: Source, text: str, token: str, modules: list[str], needs_code: bool) -> Planted:
    # mypy skips the bodies of functions without annotations, and so does not see all of a file.
    function = f"def {_NAME}_user(): " if _UNTYPED_FUNCTION.search(text) else ""
    own = [f"def {_NAME}({token}: int) -> None: ...", f"{function}{_NAME}()"]
    probes = [
        f"from {module} import {_NAME} as {_NAME}_{number}; {_NAME}_{number}()"
        for number, module in enumerate(modules)
    ]
    # After comments that govern the whole file, and before any `raise` can end it.
    comments = _LEADING_COMMENTS.match(source.data)
    assert comments
    if not needs_code:
        directives = _DIRECTIVE.findall(source.data, comments.end())
        source = Source(source.path, comments[0] + source.newline.join([*directives, b""]))
    return _insert(source, own, probes, comments.end())


def _component(source: Source, kind: str, token: str, modules: list[str]) -> Planted:
    """Plant in the script whose exports other files can import, which is added if there is none."""
    scripts = [tag for tag in _SCRIPT.finditer(source.data) if tag["attributes"] is not None]
    langs = [match[1] for tag in scripts if (match := _LANG.search(tag["attributes"]))]
    # Vue checks a component that has no script as TypeScript.
    lang = langs[0] if langs else b"ts" if kind == "vue" and not scripts else b"js"
    pattern, attributes = _SHARED_SCRIPT[kind]
    end = next((tag.end("code") for tag in scripts if re.match(pattern, tag["attributes"])), None)
    if end is None:
        exemption = b"\n// @ts-nocheck" * (b"@ts-nocheck" in source.data)
        head = b'%b\n<script%b lang="%b">%b' % (source.data, attributes, lang, exemption)
        source, end = Source(source.path, head + b"</script>\n"), len(head)
    return _typescript(source, "", token, modules, lang.startswith(b"j"), end)


def _astro(source: Source, token: str, modules: list[str]) -> Planted:
    """Plant at the end of the frontmatter, which is added if there is none."""
    if frontmatter := FRONTMATTER.match(source.data):
        return _typescript(source, "", token, modules, False, frontmatter.end("code"))
    source = Source(source.path, b"---\n---\n" + source.data.removeprefix(BOM_UTF8))
    return _astro(source, token, modules)


def _typescript(
    source: Source, text: str, token: str, modules: list[str], is_js: bool, end: int | None = None
) -> Planted:
    # TypeScript checks unreachable code, so the end will do. Types alone also suit a .d.ts.
    if is_js:
        as_module = "" if _COMMON_JS.search(text) else "export {};"
        definition = [
            f'/** @template {{"{token}"}} T',
            f" * @typedef {{T}} {_NAME} */ var {_NAME}_anchor; {as_module}",
        ]
        misuse = "/** @type {{{0}<0>}} */ var {1};"
    else:
        definition = [f'export type {_NAME}<T extends "{token}"> = T;']
        misuse = "export type {1} = {0}<0>;"
    probes = [
        misuse.format(f'import("{specifier}").{_NAME}', f"{_NAME}_{number}")
        for number, specifier in enumerate(modules)
    ]
    return _insert(source, [*definition, misuse.format(_NAME, f"{_NAME}_own")], probes, end)


def _c(
    family: CheckerFamily, source: Source, before: bytes, token: str, targets: Collection[int]
) -> Planted:
    # clangd capitalises a message, so no token comes first in one.
    lines, guards = source.data.splitlines(keepends=True), {}
    for start, edit in sorted(c_branches(before, source.data).items(), reverse=True):
        guards[word := f"empryo_guard_{token.removeprefix(_TOKEN)}_{start}_"] = edit
        lines.insert(start, encode(f"#error in {word}") + source.newline)
    own = [f"#define {token}_seen", family.marker.replace("TOKEN", token)]
    probes = [
        line
        for number in targets
        for line in (f"#ifdef {_TOKEN}{number}_seen", f"#error in {_TOKEN}{number}", "#endif")
    ]
    return _insert(Source(source.path, b"".join(lines)), own, probes, guards=guards)


def _rust(source: Source, before: bytes, token: str) -> Planted:
    """Plant a deprecation warning about a method, which only the type check can find."""

    def warning(word: str) -> str:
        return (
            "#[warn(warnings, deprecated)] #[allow(dead_code)] const _: () = { struct Canary; "
            f'impl Canary {{ #[deprecated(note = "{word}")] fn old(&self) {{}} }} '
            "fn user() { Canary.old() } };"
        )

    own, guards = [warning(token)], {}
    for condition, edit in rust_conditions(before, source.data).items():
        guards[word := f"empryo_guard_{edit}_"] = edit
        own.append(f"#[cfg({condition})] {warning(word)}")
    return _insert(source, own, [], guards=guards)


def _insert(
    source: Source,
    own: list[str],
    probes: list[str],
    offset: int | None = None,
    guards: Mapping[str, int] | None = None,
) -> Planted:
    offset = len(source.data) if offset is None else offset
    # The definition comes first, where it uses up any comment that silences the next line.
    head = source.data[:offset] + source.newline
    block = b"".join(encode(line) + source.newline for line in (*own, *probes))
    first = len(Source(source.path, head).line_starts) - 1
    middle = first + len(own)
    lines = range(first, middle), range(middle, middle + len(probes))
    return Planted(head + block + source.data[offset:], *lines, guards or {})
