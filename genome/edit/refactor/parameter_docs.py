"""Find where documentation and format strings name a function's parameter."""

import re
from collections.abc import Iterator

from empryo.genome.analysis.signatures import Parameter, Signature
from empryo.genome.base.source import encode
from empryo.genome.edit.text.style import indent_at
from empryo.genome.syntax.nodes import Span, parts

_TAG = rb":(?:param|type) (?:\w+ )?|@param (?:\{.*?\} )?\[?|<param(?:ref)? name=\""
_HEADING = re.compile(
    rb"^([ \t]*)(?:Args|Arguments|(?:Keyword |Other )?(?:Args|Arguments|Parameters))"
    rb"(?::|(\r?\n[ \t]*-{3,}))[ \t]*\r?\n",
    re.MULTILINE,
)
_MARGIN = re.compile(rb"[ \t]*(?:\*(?!/)|///)?[ \t]*")
_CLOSES = re.compile(rb"\*/|\"\"\"|'''")


def named_in_formats(signature: Signature, parameter: Parameter) -> Iterator[Span]:
    """Yield where Rust's format strings name a parameter, as in `"{a}"` and `"{:a$}"`."""
    file, name = signature.file, re.escape(encode(parameter.name))
    if file.family.name == "rust" and parameter.label:
        pattern = re.compile(rb"(?<=\{)(?<!\{\{)%s(?=[}:])|(?<=[:.<^>])%s(?=\$)" % (name, name))
        for match in pattern.finditer(file.source.data, *signature.function.byte_range):
            if file.node_at(*match.span()).type == "string_content":
                yield match.span()


def named_in_docs(signature: Signature, parameter: Parameter) -> Iterator[Span]:
    """Yield where docs name a parameter: after a tag, or in a Google or NumPy section."""
    data, name = signature.file.source.data, re.escape(encode(parameter.name))
    for start, end in _docs(signature) if parameter.label else ():
        tagged = re.compile(rb"(?:%s)(%s)(?![\w$])" % (_TAG, name))
        yield from (match.span(1) for match in tagged.finditer(data, start, end))
        entry = re.compile(rb"\*{0,2}(%s)(?: ?\(.*\))?(?: ?:|\s*$)" % name)
        for heading in _HEADING.finditer(data, start, end):
            for span in _section(signature, heading, end):
                if match := entry.match(data, *span):
                    yield match.span(1)


def doc_entries(signature: Signature, parameter: Parameter) -> Iterator[Span]:
    """Yield the lines that document a parameter and nothing else."""
    source = signature.file.source

    def indent(line: int) -> int:
        match = _MARGIN.match(source.line(line))
        return match.end() if match else 0

    for start, _ in named_in_docs(signature, parameter):
        first = last = source.line_of(start)
        lead = source.data[source.line_start(start) : start][indent(first) :]
        while source.line(last + 1)[indent(last + 1) :].strip() and indent(last + 1) > indent(
            first
        ):
            last += 1
        starts = source.line_starts
        span = starts[first - 1], starts[min(last, len(starts) - 1)]
        text = source.data[slice(*span)]
        is_entry = re.fullmatch(rb"%s|\**" % _TAG, lead) and b"paramref" not in lead
        is_whole = not lead.startswith(b"<") or text.rstrip().endswith((b"</param>", b"/>"))
        if is_entry and is_whole and not _CLOSES.search(text):
            yield span


def _docs(signature: Signature) -> Iterator[Span]:
    file, function = signature.file, signature.function
    if file.table.has_docstrings:
        first = parts(signature.body)[:1] if signature.body else []
        yield from (node.byte_range for node in first if node.type == "string")
        return
    # Decorators that are no part of the function's node come between it and its comment.
    while (earlier := function.prev_named_sibling) and earlier.type in file.family.decorators:
        function = earlier
    yield from (node.byte_range for node in file.comments_above(function.start_byte))


def _section(signature: Signature, heading: re.Match[bytes], end: int) -> Iterator[Span]:
    """Yield the first line of each entry in a docstring's section, without its indentation."""
    source = signature.file.source
    depth = len(indent_at(source, heading.end()))
    for number in range(source.line_of(heading.end()), source.line_of(end) + 1):
        line, start = source.line(number).rstrip(), source.line_starts[number - 1]
        indent = len(line) - len(line.lstrip())
        if line and (indent < depth or line.lstrip().startswith(b"---")):
            return
        if line and indent == depth:
            yield start + indent, start + len(line)
