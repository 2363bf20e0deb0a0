"""Find the code in a Svelte component's markup, and in an Astro page's, which is simpler."""

import re
from functools import cached_property

from empryo.genome.languages.markup.model import Markup, Shorthand, Span, Word
from empryo.genome.languages.markup.scanner import NAME, Attribute, Scanner, Tag
from empryo.genome.languages.masks import FRONTMATTER

_KEYWORD = re.compile(rb"\s*(?:[#:@](?:else\s+if\b|\w+)|/\w+\s*$|\.\.\.|(?:const|let)\s)")
_DIRECTIVE = re.compile(rb"(?P<kind>\w+):(?P<name>[^|]+)")
_CALLED = (b"use", b"transition", b"in", b"out", b"animate")
_BLOCK = b"{"


def read(data: bytes) -> Markup:
    return _Svelte(data, Markup("svelte"), (0, len(data))).scan()


def read_astro(data: bytes) -> Markup:
    start = match.end() if (match := FRONTMATTER.match(data)) else 0
    return _Astro(data, Markup("astro"), (start, len(data))).scan()


class _Svelte(Scanner):
    def tag_name(self, name: Span) -> None:
        if self._is_component(name):
            self.code(name)

    def _is_component(self, name: Span) -> bool:
        return self.text(name)[:1].isupper() or b"." in self.text(name)

    def interpolation(self, opening: re.Match[bytes]) -> int:
        return self._braces(opening.start())

    def _braces(self, start: int) -> int:
        """Read the expression or the part of a block in braces, and return where it ends."""
        end = self.after_bracket(start)
        match = _KEYWORD.match(self.data, start + 1, end - 1)
        keyword, rest = (
            match[0].strip() if match else b"",
            (match.end() if match else start + 1, end - 1),
        )
        if keyword.startswith((b":", b"/")):
            self.close(_BLOCK, start)
        if keyword.startswith((b":", b"#")):
            self.push(_BLOCK, start)
        if keyword == b"#each":
            self._each(rest)
        elif keyword == b"#await" and (then := self.outside_brackets(rb"\s(then|catch)\b", rest)):
            awaited = self.code((rest[0], then.start()))
            self.declare((then.end(), rest[1]), awaited if then[1] == b"then" else None)
        elif keyword in (b":then", b":catch"):
            self.declare(rest)
        elif keyword == b"#snippet" and (bracket := self.data.find(b"(", *rest)) >= 0:
            name = NAME.search(self.data, rest[0], bracket)
            if name and (tag := self._components.get(self.open[-2].start)):
                self.markup.words.append(Word("prop", name.span(), tag))
            self.declare((bracket + 1, self.after_bracket(bracket) - 1))
        elif keyword in (b"@const", b"const", b"let") and (
            equals := self.outside_brackets(b"=", rest)
        ):
            self.declare((rest[0], equals.start()), self.code((equals.end(), rest[1])))
        else:
            self.code(rest)
        return end

    def _each(self, span: Span) -> None:
        """Read `items as item, index (key)`."""
        joint = self.outside_brackets(rb"\sas\s(?!.*\sas\s)|,", span)
        source = self.code((span[0], joint.start() if joint else span[1]))
        if joint:
            key = re.compile(rb"(?<=[\w\]}])\s*\(.*\)\s*$", re.DOTALL).search(
                self.data, joint.end(), span[1]
            )
            self.declare((joint.end(), key.start() if key else span[1]), source, is_loop=True)
            if key:
                self.code(key.span())

    @cached_property
    def _components(self) -> dict[int, Span]:
        """The name of each component's element so far, by where it starts."""
        return {}

    def element(self, tag: Tag) -> None:
        if self._is_component(tag.name):
            self._components[tag.name[0] - 1] = tag.name
            if not self.data.endswith(b"/>", 0, tag.end):
                self.markup.words.append(Word("content", (tag.end - 1, tag.end), tag.name))
        for attribute in tag.attributes:
            name, value, _ = attribute
            if directive := _DIRECTIVE.match(self.data, *name):
                if self._declares(tag, attribute, directive):
                    continue
            elif self.text(name):
                self._pass(tag, name)
                if value and self._is_component(tag.name):
                    self.markup.passed[value[0] + 1, value[1] - 1] = Word("prop", name, tag.name)
            elif value and (alone := NAME.fullmatch(self.data, value[0] + 1, value[1] - 1)):
                self.markup.shorthands[alone.span()] = Shorthand(value, b"%b={%b}")
                self._pass(tag, alone.span())
                self.markup.passed[alone.span()] = Word("prop", alone.span(), tag.name)
            elif value and self.data.startswith(b"{...", value[0]):
                self.markup.passed[value[0] + 4, value[1] - 1] = Word("all", name, tag.name)
            if value and (self.has_braces or not attribute.quote):
                at = value[0]
                while (at := self.data.find(b"{", at, value[1])) >= 0:
                    at = self._braces(at)

    def _pass(self, tag: Tag, name: Span) -> None:
        is_chosen = self.text(tag.name) in (b"svelte:component", b"svelte:self")
        if is_chosen or self._is_component(tag.name):
            self.markup.words.append(Word("prop", name, tag.name))

    def _declares(self, tag: Tag, attribute: Attribute, directive: re.Match[bytes]) -> bool:
        """Read a directive's name, and return whether its value is a pattern, as with `let:`."""
        kind, name, value = directive["kind"], directive.span("name"), attribute.value
        if kind == b"let":
            self.declare((value[0] + 1, value[1] - 1) if value else name)
        elif kind in _CALLED:
            self.code(name)
        elif (
            kind in (b"bind", b"class", b"style") and not value and NAME.fullmatch(self.text(name))
        ):
            modifiers = self.text((name[1], attribute.name[1])).replace(b"%", b"%%")
            whole = name[0], attribute.name[1]
            self.markup.shorthands[name] = Shorthand(whole, b"%b" + modifiers + b"={%b}")
            self.code(name)
        if kind == b"bind":
            self._pass(tag, name)
        return kind == b"let"


class _Astro(_Svelte):
    has_braces = False

    def raw_text(self, tag: Tag, content: Span) -> None:
        self.element(tag)

    def translated(self, span: Span) -> bytes:
        is_comment = re.fullmatch(rb"\s*/\*.*\*/\s*", self.text(span), re.DOTALL)
        return b"" if is_comment else self.text(span)
