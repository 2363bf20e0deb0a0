"""Remove the argument of one type parameter wherever a generic type or function is used.

interface Box<A, B> {}            ->    interface Box<A> {}
type Tin = Box<string, Date>            type Tin = Box<string>
"""

from functools import cache

from tree_sitter import Node

from empryo.genome.edit.imports.edit import has_import_model
from empryo.genome.edit.imports.unused import drop_unused
from empryo.genome.edit.text.file_editor import FileEditor
from empryo.genome.edit.text.separated_list import SeparatedList
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import BY_NAME, Symbol
from empryo.genome.syntax.nodes import siblings, walk

_LISTS = ("type_arguments", "type_argument_list", "template_argument_list", "type_parameter")


def remove_type_argument(transaction: Transaction, symbol: Symbol, index: int) -> None:
    """Remove the type argument at `index` from each use of `symbol` that has one."""
    editor = cache(lambda path: FileEditor(transaction.parse(path)))
    freed: dict[str, set[str]] = {}
    sites = (pair for pair in transaction.genome.sites(*symbol[:2]) if pair[1][3] not in BY_NAME)
    places = {
        (path, *site[:2]) for path, site in sites if site[3] != "override" and site[5] != "likely"
    }
    # A use may be an argument of an earlier one, and then goes or stays with its own changes.
    for path, start, end in sorted(places, reverse=True):
        file = editor(path)
        tokens = _type_arguments(file.syntax.node_at(start, end))
        listed = SeparatedList.among(file.source, tokens) if tokens else None
        if listed is None or index >= len(listed.items):
            continue
        names = (node for part in listed.items[index].nodes for node in walk(part))
        freed.setdefault(path, set()).update(map(file.syntax.text, names))
        if kept := [at for at in range(len(listed.items)) if at != index]:
            file.put(*listed.arranged(kept, file.edits))
        else:
            turbofish = file.source.data.endswith(b"::", 0, listed.start - 1)
            file.put(listed.start - 1 - 2 * turbofish, listed.end + 1, b"")
    for path in freed:
        transaction.splice(editor(path).source, editor(path).edits)
    for path in filter(has_import_model, freed):
        drop_unused(transaction, path, freed[path])


def _type_arguments(name: Node) -> list[Node]:
    """Return the tokens of the list of type arguments that follows a name, with its brackets."""
    node = name
    while node.parent and node.parent.end_byte == name.end_byte:
        node = node.parent
    following = next((token for token in siblings(node) if token.type not in ("::", "?.")), None)
    if following and following.type in _LISTS:
        return following.children
    is_subscript = node.parent and node.parent.type == "subscript" and not node.prev_sibling
    return list(siblings(node)) if is_subscript else []
