"""Find the code in a Vue component's template, and in `v-bind()` in its styles."""

import re

from empryo.genome.languages.markup.model import Markup, Shorthand, Span, Word, camel_case
from empryo.genome.languages.markup.scanner import (
    EXPRESSION,
    NAME,
    STATEMENTS,
    Attribute,
    Scanner,
    Tag,
)

_DIRECTIVE = re.compile(
    rb"(?:v-(?P<name>[\w-]+):?|(?P<sign>[:.@#]))(?:\[(?P<computed>.*)\]|(?P<argument>[^.]*))"
)
_SIGNS = {b":": b"bind", b".": b"bind", b"@": b"on", b"#": b"slot"}
_LOOP = re.compile(rb"\s*+\(?(?P<names>.*?)\)?(?<!\s)\s++(?:in|of)\s(?P<source>.*)", re.DOTALL)
_STYLE_BINDING = re.compile(rb"""v-bind\(\s*(?:(["'])(.*?)\1|([^()"']+))\s*\)""")
_BUILT_IN = b"bind on slot model if else else-if for show text html once memo cloak pre".split()
_NATIVE = b"""a abbr address area article aside audio b base bdi bdo blockquote body br button
    canvas caption circle cite code col colgroup data datalist dd defs del desc details
    dfn dialog div dl dt ellipse em embed fieldset figcaption figure filter footer form g h1 h2 h3
    h4 h5 h6 head header hgroup hr html i iframe image img input ins kbd label legend li line link
    main map mark marker mask menu meta meter nav noscript object ol optgroup option output p path
    pattern picture polygon polyline pre progress q rect rp rt ruby s samp script section select set
    slot small source span stop strong style sub summary sup svg switch symbol table tbody td
    template text textarea tfoot th thead time title tr track tspan u ul use var video view wbr"""
_LIBRARY_TAGS = re.compile(
    rb"(?i)(router|nuxt)-?(link|view)|transition(-?group)?|keep-?alive|teleport|suspense"
)
_NATIVE_TAGS = frozenset(_NATIVE.split())


def read(data: bytes) -> Markup:
    return _Vue(data, Markup("vue", sees_script=False), (0, len(data))).scan()


class _Vue(Scanner):
    starts = re.compile(rb"<|\{\{")
    has_braces = False

    def is_raw(self, tag: Tag) -> bool:
        if len(self.open) > 1:
            return super().is_raw(tag)
        language = self.values(tag).get(b"lang", b"html")
        return self.text(tag.name) != b"template" or language != b"html"

    def raw_text(self, tag: Tag, content: Span) -> None:
        name = self.text(tag.name)
        self.markup.is_unread |= name == b"template"
        self.markup.sees_script |= name == b"script" and b"setup" in self.values(tag)
        for attribute, value, quote in tag.attributes:
            if value and self.text(attribute) == b"generic":
                self.code(value, quote, (b"<", b">()=>0;"))
        for match in _STYLE_BINDING.finditer(self.data, *content) if name == b"style" else ():
            self.code(match.span(2 if match[1] else 3), match[1] or b"")

    def interpolation(self, opening: re.Match[bytes]) -> int:
        end = self.data.find(b"}}", opening.end())
        if end < 0:
            return self.end
        if not self.open_names[b"v-pre"]:
            self.code((opening.end(), end))
        return end + 2

    def tag_name(self, name: Span) -> None:
        if self.text(name) not in _NATIVE_TAGS:
            self.markup.words.append(Word("tag", name, name))

    def element(self, tag: Tag) -> None:
        if b"v-pre" in self.values(tag):
            self.push(b"v-pre", tag.end)
            return
        for attribute in tag.attributes:
            name, value, _ = attribute
            if directive := _DIRECTIVE.match(self.data, *name):
                self._directive(tag, attribute, directive)
            elif value and self.text(name) == b"slot-scope":
                self.declare(value)
            elif self.text(name) != b"ref":
                self._pass(tag, Word("prop", name, tag.name))
            elif value and NAME.fullmatch(self.text(value)):
                self.markup.words.append(Word("ref", value, tag.name))

    def _pass(self, tag: Tag, word: Word) -> None:
        name = self.text(tag.name)
        if self.text(word.span) and name not in _NATIVE_TAGS and not _LIBRARY_TAGS.fullmatch(name):
            self.markup.words.append(word)

    def _directive(self, tag: Tag, attribute: Attribute, match: re.Match[bytes]) -> None:
        kind, (name, value, quote) = match["name"] or _SIGNS[match["sign"]], attribute
        argument = match.span("argument")
        if match["computed"]:
            self.code(match.span("computed"))
        elif kind == b"model" and not match["argument"]:
            self._pass(tag, Word("model", (name[0], match.end("name")), tag.name))
        elif kind == b"on" and match["argument"].startswith(b"update:"):
            self._pass(tag, Word("prop", (argument[0] + len(b"update:"), argument[1]), tag.name))
        elif kind in (b"bind", b"model", b"on"):
            self._pass(tag, Word("event" if kind == b"on" else "prop", argument, tag.name))
        if kind not in _BUILT_IN:
            self.markup.words.append(Word("directive", (name[0], match.end("name")), tag.name))
        if value is None:
            if kind == b"bind" and match["argument"]:
                self._same_name(argument, name[1])
        elif kind == b"slot":
            owner = self.open[-2 if self.text(tag.name) == b"template" else -1]
            element = owner.start + 1, owner.start + 1 + len(owner.name)
            slot = element, (match["argument"] or b"default").decode(errors="replace")
            self.declare(value, slot=None if match["computed"] else slot)
        elif kind == b"for" and (loop := _LOOP.match(self.data, *value)):
            self.declare(loop.span("names"), self.code(loop.span("source"), quote), is_loop=True)
        else:
            has_statements = kind == b"on" and b";" in self.text(value)
            span = self.code(value, quote, STATEMENTS if has_statements else EXPRESSION)
            if kind == b"bind" and self.text(tag.name) == b"slot" and match["argument"]:
                own = self.values(tag).get(b"name", b"default").decode(errors="replace")
                key = camel_case(match["argument"].decode(errors="replace"))
                self.markup.slots.setdefault(own, {})[key] = span
            if kind == b"bind" and self.text(tag.name) not in _NATIVE_TAGS:
                word = (
                    Word("prop", argument, tag.name)
                    if match["argument"]
                    else Word("all", name, tag.name)
                )
                self.markup.passed[span] = word

    def _same_name(self, name: Span, end: int) -> None:
        """Read `:size`, which stands for `:size="size"`."""
        modifiers = self.text((name[1], end)).replace(b"%", b"%%")
        self.markup.shorthands[name] = Shorthand((name[0], end), b"%b" + modifiers + b'="%b"')
        if NAME.fullmatch(self.text(name)):
            self.code(name)
        else:
            self.markup.words.append(Word("variable", name, name))
