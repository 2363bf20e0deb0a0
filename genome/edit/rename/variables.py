"""Rename a name that only one file knows: a local, an import's alias, or a label.

sq = w * w       ->    square = w * w
return sq              return square
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from empryo.genome.analysis.variables import Occurrence, imported_names, variables_of
from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import encode
from empryo.genome.edit.identifiers import name_taken, require_identifier
from empryo.genome.edit.rename.occurrences import is_text_node, occurrences, whole_name
from empryo.genome.edit.rename.places import Place
from empryo.genome.edit.rename.related_symbols import RelatedSymbols
from empryo.genome.edit.rename.rename import name_edits, require_parsing
from empryo.genome.edit.rename.suspects import linked_starts
from empryo.genome.edit.transaction import Transaction, encoded_for
from empryo.genome.index.genome import Genome
from empryo.genome.syntax.nodes import FUNCTIONS, TextEdit, ancestors, is_comment, walk
from empryo.genome.syntax.tree import ParsedFile

_READS_ITS_FRAME = re.compile(rb"\b(?:locals|vars)\(\)|\b(?:eval|exec)\(")
_HOLDS_LABELS = FUNCTIONS | {"method_declaration", "func_literal", "function_item"}
_LABELS = ("statement_identifier", "label_name")
_LABELLED = ("labeled_statement", "break_statement", "continue_statement", "label")


def name_node_at(file: ParsedFile, offset: int) -> Node | None:
    """Return the token that is a name, and that holds an offset or ends at it."""
    nodes = (file.node_at(at, at + 1) for at in (offset, max(offset - 1, 0)))
    is_name = file.family.identifier.fullmatch
    return next((n for n in nodes if not n.named_child_count and is_name(file.text(n))), None)


def variable_at(file: ParsedFile, offset: int) -> Occurrence | None:
    """Return the variable that is named at an offset, if the file declares it."""
    node, variables = name_node_at(file, offset), variables_of(file)
    use = node and (variables.at(node) or (node.parent and variables.at(node.parent)))
    return use if use and any(each.declares for each in variables.of(use.variable)) else None


def rename_variable(
    transaction: Transaction, file: ParsedFile, use: Occurrence, name: str, *, text: bool
) -> None:
    source, variables, (old, scope) = file.source, variables_of(file), use.variable
    sigil = "" if file.family.dollar_is_letter else old[: len(old) - len(old.lstrip("$@%"))]
    name = sigil + name.removeprefix(sigil)
    require_identifier(file.family, name)
    own = variables.of(use.variable)
    starts = {each.node.start_byte for each in own}
    if not use.variable.is_local:
        if file.family.exports_everything:
            _require_private(transaction.genome, source.path, old)
        starts.update(start for start, _, _ in variables.names.get(old, ()))
    aliased = dict(_aliases(file, own, name))
    others = _other_places(transaction, file, use, starts, text=text)
    places = [Place.of(source, at, old) for at in sorted({*starts, *others} - aliased.keys())]
    declared = {each.node.start_byte for each in own if each.writes}
    places = [p._replace(kind="override") if p.start in declared else p for p in places]
    edits = [*name_edits(source, places, old, name, member=False), *aliased.values()]
    transaction.splice(source, edits)

    after = transaction.parse(source.path)
    require_parsing(source, after.source, name)
    lines = sorted(source.line_of(each.node.start_byte) for each in own)
    first = own[0].node.start_byte
    first += sum(len(new) - (end - start) for start, end, new in edits if end <= first)
    candidates = variables_of(after).between(first, after.source.line_end(first))
    renamed = next(
        (
            each
            for each in candidates
            if each.variable.name == name and each.writes == own[0].writes
        ),
        None,
    )
    now = variables_of(after).of(renamed.variable) if renamed else []
    if sorted(after.source.line_of(each.node.start_byte) for each in now) != lines:
        taken = (
            each for each in variables.between(*scope.node.byte_range) if each.variable.name == name
        )
        raise name_taken(name, f"at {file.where(next(taken, use).node)}")


def _aliases(file: ParsedFile, own: list[Occurrence], name: str) -> Iterator[tuple[int, TextEdit]]:
    """Yield an alias for each import and export of the variable, whose outer name stays."""
    for node in (each.node for each in own):
        if node.parent and node.parent.type == "export_specifier" and node.parent.child_count == 1:
            start = node.start_byte
            yield start, (start, start, encoded_for(file.source, name) + b" as ")
    imported = {node.start_byte for node in imported_names(file)}
    named = {m["alias"][0].start_byte for m in file.matches("import") if "alias" in m}
    for node in (each.node for each in own if each.node.start_byte in imported - named):
        if file.source.data.startswith(b".", node.end_byte):
            raise file.refusal(node, "this imports a dotted name. Give it an alias first.")
        joint = b": " if "pattern" in node.type else b" as "
        yield (
            node.start_byte,
            (node.end_byte, node.end_byte, joint + encoded_for(file.source, name)),
        )


def _require_private(genome: Genome, path: str, name: str) -> None:
    """Refuse a top-level variable or alias that another file takes from this one."""
    related = RelatedSymbols(genome)
    evaluator, module = related.evaluator, ("module", path, "")
    for user, term, uses in related.member_terms(name):
        if module in evaluator.contents(evaluator.evaluate(user, term[1])):
            line = genome.snapshot.source(user).line_of(uses[0][0])
            raise BadInput(
                "not_applicable",
                f"{user}:{line} takes {name} from {path}. Change that earlier in the batch.",
            )
    for user in genome.files:
        facts = genome.facts(user)
        if not (facts and any(module in evaluator.evaluate(user, star) for star in facts.stars)):
            continue
        if name not in facts.names and ("name", name) in facts.uses()[0]:
            raise BadInput(
                "not_applicable",
                f"{user} takes {name} from {path} by a star import. Change that first.",
            )


def _other_places(
    transaction: Transaction, file: ParsedFile, use: Occurrence, known: set[int], *, text: bool
) -> Iterator[int]:
    """Yield the places in a variable's scope that name it, and are not its occurrences."""
    source, variables, (name, scope) = file.source, variables_of(file), use.variable
    first, last = scope.node.start_byte, scope.end
    taken = known | linked_starts(transaction.genome, source.path)
    taken |= {m["name"][0].start_byte for m in file.matches("member")}
    taken |= {m[role][0].start_byte for role in ("keyword", "label") for m in file.matches(role)}
    reads_frame = _READS_ITS_FRAME.search(source.data, first, last)
    is_parameter = "parameter" in (variables.of(use.variable)[0].node.parent or use.node).type
    for start, node in occurrences(source, whole_name(name, {file.family})):
        if node and is_parameter and _is_keyword_for(file, node, scope.node):
            yield start
        if start in taken or not first <= start < last or (node and variables.at(node)):
            continue
        if node and is_comment(node):
            yield from [start] * text
            continue
        if variables.resolve(name, start) != use.variable:
            continue
        if node and is_text_node(node):
            around = source.data[start - 1 : start + len(encode(name)) + 1]
            in_macro = any(each.type == "token_tree" for each in ancestors(node))
            if in_macro and re.fullmatch(rb"\{.*[}:]|.*\$", around):
                yield start  # Rust's format strings take variables by name.
            is_unsure = bool(reads_frame)
        else:
            # The query of a language that is not measured may miss a use.
            is_unsure = bool(node and not file.family.measured and "field" not in node.type)
        reason = f"This may name the variable {name}."
        if is_unsure and transaction.decisions.includes(source.path, source.line_of(start), reason):
            yield start


def _is_keyword_for(file: ParsedFile, node: Node, function: Node) -> bool:
    """Return whether `node` is a keyword in a call of the variable that holds a lambda."""
    call = next((each for each in ancestors(node) if each.type == "call"), None)
    holder = function.parent
    if not (call and holder and node.parent and node.parent.type == "keyword_argument"):
        return False
    callee, bound = (variables_of(file).at(each.children[0]) for each in (call, holder))
    is_same = callee and bound and callee.variable == bound.variable
    return bool(is_same) and node.parent.children[0] == node


def is_label(node: Node) -> bool:
    is_named = node.type == "identifier" and node.parent and node.parent.type in _LABELLED
    return node.type in _LABELS or bool(is_named)


def rename_label(transaction: Transaction, file: ParsedFile, label: Node, name: str) -> None:
    """Rename the labels of this name in a function, with the jumps to them."""
    require_identifier(file.family, name)
    function = next((each for each in ancestors(label) if each.type in _HOLDS_LABELS), file.root)
    inside = (node for part in function.named_children for node in walk(part, stop=_HOLDS_LABELS))
    labels = [node for node in inside if is_label(node)]
    for taken in (node for node in labels if file.text(node) == name):
        raise name_taken(name, f"at {file.where(taken)}")
    new = encoded_for(file.source, name)
    edits = ((*node.byte_range, new) for node in labels if node.text == label.text)
    transaction.splice(file.source, edits)
