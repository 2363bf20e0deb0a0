"""Collect every place where a file uses a name that may be a symbol's."""

from empryo.genome.extract.names import Names
from empryo.genome.extract.terms import DOTTED_NAME
from empryo.genome.facts import UNKNOWN
from empryo.genome.source import encode


def read_uses(names: Names) -> None:
    syntax, terms, claimed = names.syntax, names.terms, names.claimed
    claimed.update(match["label"][0].start_byte for match in syntax.matches("label"))
    for match in syntax.matches("public"):
        names.use(("name", syntax.text(match["public"][0])), match["public"][0], "import")
    # These loops run for every name in a project, hence the look-ups hoisted out of them.
    uses, kind_at, value, text = names.uses, names.kind_at, terms.value, syntax.text
    for match in syntax.matches("member"):
        node = match["name"][0]
        start, end = node.byte_range
        if start not in claimed:
            claimed.add(start)
            uses["member", value(match["receiver"][0]), text(node)].append(
                (start, end, kind_at(start, end))
            )
    for match in syntax.matches("keyword"):
        node, callee = match["keyword"][0], value(match["callee"][0])
        claimed.add(node.start_byte)
        if callee is not UNKNOWN:
            uses["keyword", callee, text(node)].append((*node.byte_range, "value"))
    data, meaning, called = syntax.source.data, terms.name, names.called
    for start, end in [match["use"][0].byte_range for match in syntax.matches("use")]:
        if start not in claimed:
            term, is_reference = meaning(data[start:end].decode(errors="surrogateescape"), start)
            # `cls()` and `super()` run a constructor without naming it.
            if is_reference or (end in called and term[0] in ("alias", "super")):
                claimed.add(start)
                if (kind := kind_at(start, end)) != "import":
                    uses[term].append((start, end, kind))
    _read_quoted_types(names)


def _read_quoted_types(names: Names) -> None:
    syntax, terms = names.syntax, names.terms
    quoted = [
        match
        for match in syntax.matches("quoted")
        if names.context.at(match["whole"][0].start_byte) in ("type", "inherit")
    ]
    plain = terms.data_arguments() if quoted else set()
    for match in quoted:
        if match["whole"][0].byte_range in plain:
            continue
        content = match["quoted"][0]
        text = syntax.text(content)
        for dotted in DOTTED_NAME.finditer(text):
            start = content.start_byte + len(encode(text[: dotted.start()]))
            term = None
            for part in dotted.group().split("."):
                term = ("member", term, part) if term else terms.name(part, start)[0]
                end = start + len(encode(part))
                names.uses[term].append((start, end, "type"))
                start = end + 1
