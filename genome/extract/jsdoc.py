"""Collect the uses in comments: JSDoc's types, links and imports, and the factories of `@jsx`."""

import re

from empryo.genome.base.source import decode
from empryo.genome.extract.bindings import Names
from empryo.genome.extract.facts import Term, UseKind, member_of
from empryo.genome.extract.script_terms import ScriptTerms
from empryo.genome.syntax.nodes import Span

_TAG = re.compile(
    rb"@(?!import)\w+\s*\{(?!@)(?P<type>(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}"
    rb"|\{@link\w*\s+(?P<link>[\w$.]+)"
    rb"|@jsx(?:Frag)?\s+(?P<factory>[\w$.]+)"
)
_IMPORT = re.compile(rb"""@import\s*\{([^{}]*)\}\s*from\s*["']([^"']+)["']""")
_IMPORTED = re.compile(rb"([\w$]+)(?:\s+as\s+([\w$]+))?")
_TYPE_NAME = re.compile(
    rb"""(?:import\(["'](?P<module>[^"']+)["']\)\.)?"""
    rb"""(?P<dotted>(?<![\w$])[\w$]+(?:\.[\w$]+)*+)(?!\??:)|"[^"]*"|'[^']*'"""
)


def read_comments(names: Names, terms: ScriptTerms) -> None:
    data = names.syntax.source.data
    comments = names.syntax.comments.items() if b"/*" in data else ()
    spans = [node.byte_range for start, node in comments if data.startswith(b"/*", start)]
    imported: dict[bytes, Term] = {}
    for match in (match for span in spans for match in _IMPORT.finditer(data, *span)):
        for item in _IMPORTED.finditer(data, *match.span(1)):
            term = ("member", terms.module(decode(match[2])), decode(item[1]))
            imported[item[2] or item[1]] = ("alias", term) if item[2] else term
            names.uses["documented", term].append((*item.span(1), "doc"))
    for span in spans:
        for tag in _TAG.finditer(data, *span):
            if tag["factory"] or data.startswith(b"/**", span[0]):
                kind: UseKind = "string" if tag["factory"] else "doc"
                _read_names(names, terms, tag.span(tag.lastgroup or 0), imported, kind)


def _read_names(
    names: Names, terms: ScriptTerms, span: Span, imported: dict[bytes, Term], kind: UseKind
) -> None:
    for match in _TYPE_NAME.finditer(names.syntax.source.data, *span):
        start = match.start("dotted")
        term = terms.module(decode(match["module"])) if match["module"] else None
        for part in match["dotted"].split(b".") if match["dotted"] else ():
            if term or part in imported:
                term, is_use = member_of(term, decode(part)) if term else imported[part], True
            else:
                term, is_use = terms.name(decode(part), start)
            if is_use:
                use = start, start + len(part), kind
                names.uses[("documented", term) if kind == "doc" else term].append(use)
            start += len(part) + 1
