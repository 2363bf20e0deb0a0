"""Find the code in an Angular component's template."""

import re

from empryo.genome.languages.markup.model import NO_MARKUP, Markup, Span, Word
from empryo.genome.languages.markup.scanner import EXPRESSION, STATEMENTS, Attribute, Scanner, Tag

_INLINE = re.compile(rb"""\btemplate\s*:\s*(["'`])((?:\\.|(?!\1)[^\\])*+)\1""", re.DOTALL)
_DECORATOR = re.compile(rb"@(?:Component|Directive)(?=\()")
_HOST = re.compile(rb"\bhost\s*:\s*(?=\{)")
_HOST_BINDING = re.compile(
    rb"""["'](?P<sign>[\[(])[^"']+["']\s*:\s*(?P<quote>["'`])(?P<code>.*?)(?<!\\)(?P=quote)""",
    re.DOTALL,
)
_BINDING = re.compile(rb"(?P<sign>\[\(|[\[(*#]|let-)?(?P<name>[^\])]*)")
_PIPE = re.compile(rb"""'[^']*'|"[^"]*"|\|\||\?[.?]|(?P<pipe>\|\s*\w+)|[?:(){}]""")
_CLAUSE = re.compile(
    rb"""\s*+(?: (?:let\s+)?(?P<item>[\w$]+)\s+of\s(?P<items>.*)
    | let\s+(?P<local>[\w$]+).*
    | (?P<value>.*?)\bas\s+(?P<alias>[\w$]+)\s*
    | (?:(?:track|else|then|when)\s|[\w$]+\s*:)?(?P<code>.*) )""",
    re.VERBOSE | re.DOTALL,
)
_RESERVED = re.compile(rb"(?<![\w$.])(?:delete|new|class|default|export|import|continue|switch)\b")
"""A component's members can have these names. The grammar is shown others of the same length."""
_INTERPOLATION = re.compile(rb"\{\{(.*?)\}\}", re.DOTALL)
_BLOCK = b"{"


def read_inline(data: bytes) -> Markup:
    """Return the markup of the templates and `host` bindings in a TypeScript file."""
    if b"@Component" not in data and b"@Directive" not in data:
        return NO_MARKUP
    markup = Markup("angular", sees_script=False)
    whole = _Angular(data, markup, (0, len(data)))
    for decorator in _DECORATOR.finditer(data):
        options = decorator.end(), whole.after_bracket(decorator.end())
        for match in _INLINE.finditer(data, *options):
            _Angular(data, markup, match.span(2)).scan()
        for host in _HOST.finditer(data, *options):
            for entry in _HOST_BINDING.finditer(data, host.end(), whole.after_bracket(host.end())):
                frame = STATEMENTS if entry["sign"] == b"(" else EXPRESSION
                whole.code(entry.span("code"), entry["quote"], frame)
    return markup


def read(data: bytes) -> Markup:
    """Return the markup of a template that has a file of its own."""
    return _Angular(data, Markup("angular", sees_script=False), (0, len(data))).scan()


class _Angular(Scanner):
    starts = re.compile(
        rb"<|\{\{|\}|@let\s+(?P<name>[\w$]+)\s*="
        rb"|@(?P<keyword>else\s+if|if|else|for|empty|switch|case|default|defer|placeholder|loading"
        rb"|error)\s*(?=[({])"
    )
    has_braces = False

    def translated(self, span: Span) -> bytes:
        """Turn `a | pipe: b` into `a,0, b`. Code that a `${...}` completes is left out."""
        pending = [0]  # For each open bracket, the colons that conditions and keys still await.

        def replaced(match: re.Match[bytes]) -> bytes:
            token = match[0]
            if match["pipe"]:
                return b",0".ljust(len(token))
            if token in b"({":
                pending.append(len(match.string) if token == b"{" else 0)
            elif token in b")}" and len(pending) > 1:
                pending.pop()
            elif token == b":" and not pending[-1]:
                return b","
            pending[-1] += (token == b"?") - (token == b":")
            return token

        text = _RESERVED.sub(lambda word: word[0].upper(), self.text(span))
        return b"" if b"${" in text else _PIPE.sub(replaced, text)

    def interpolation(self, opening: re.Match[bytes]) -> int:
        at = opening.end()
        if opening[0] == b"}":
            self.close(_BLOCK, at)
        elif opening["keyword"]:
            self.push(_BLOCK, opening.start())
            if self.data.startswith(b"(", at):
                start, at = at + 1, self.after_bracket(at)
                if opening["keyword"] not in (b"defer", b"placeholder", b"loading"):
                    self._clauses((start, at - 1), b"")
        elif (end := self.find(b";" if opening["name"] else b"}}", at)) >= 0:
            value = self.code((at, end))
            if opening["name"]:
                self.declare(opening.span("name"), value)
            return end + (1 if opening["name"] else 2)
        return at

    def _clauses(self, span: Span, quote: bytes) -> None:
        """Read the head of a block, or a structural directive: `let a of b; track a.id`."""
        previous = None
        for part in re.compile(rb"[^;]+").finditer(self.data, *span):
            clause = _CLAUSE.fullmatch(self.data, *part.span())
            assert clause
            if clause["item"]:
                items = self.code(clause.span("items"), quote)
                self.declare(clause.span("item"), items, is_loop=True)
            elif clause["local"]:
                self.declare(clause.span("local"))
            elif clause["alias"]:
                is_own = clause["value"].strip() and part.start() == span[0]
                self.declare(
                    clause.span("alias"),
                    self.code(clause.span("value"), quote) if is_own else previous,
                )
            else:
                previous = self.code(clause.span("code"), quote)

    def element(self, tag: Tag) -> None:
        for attribute in tag.attributes:
            if binding := _BINDING.match(self.data, *attribute.name):
                self._binding(tag, attribute, binding)

    def _binding(self, tag: Tag, attribute: Attribute, binding: re.Match[bytes]) -> None:
        sign, name, (_, value, quote) = binding["sign"], binding.span("name"), attribute
        if sign in (b"#", b"let-"):
            self.declare(name, depth=0 if sign == b"#" else -1)
            return
        if binding["name"].isalnum() and binding["name"] != b"class":
            self.markup.words.append(Word("event" if sign == b"(" else "prop", name, tag.name))
        if value and sign == b"*":
            self._clauses(value, quote)
        elif value and sign == b"(":
            self.code(value, quote, STATEMENTS)
        elif value and sign:
            self.code(value, quote)
        elif value:
            last = self.data.rfind(b"}}", *value) + 2
            for match in _INTERPOLATION.finditer(self.data, value[0], last):
                self.code(match.span(1), quote)
