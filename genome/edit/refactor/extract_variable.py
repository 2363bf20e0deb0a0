"""Give an expression a name, in a new variable just before its statement.

pay(price * 2)    ->    total = price * 2
                        pay(total)
"""

from tree_sitter import Node

from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.analysis.side_effects import statement_to_precede
from empryo.genome.edit.identifiers import require_identifier, require_unused
from empryo.genome.edit.refactor.selection import require_detachable, with_brackets
from empryo.genome.edit.text.file_editor import FileEditor
from empryo.genome.edit.text.precedence import fit_expression, standalone
from empryo.genome.edit.text.statement_list import indent_before, put_before
from empryo.genome.edit.text.style import terminator
from empryo.genome.edit.transaction import encoded_for
from empryo.genome.syntax.nodes import CLASSES, FUNCTIONS, TextEdit, enclosing
from empryo.genome.syntax.tree import ParsedFile


def extract_variable(file: ParsedFile, node: Node, name: str) -> list[TextEdit]:
    require_identifier(file.family, name)
    require_detachable(file, node)
    site, value = with_brackets(file, node)
    statement = statement_to_precede(file, site)
    function = enclosing(node, FUNCTIONS | CLASSES)
    if function and function.type in CLASSES:
        raise file.refusal(
            node, "a variable here would be a member of the class. Set `module_level`."
        )
    region = statement.parent if adapter_of(file).declares_variables else function
    is_body = region and function and function.child_by_field_name("body") == region
    require_unused(file, name, (function if is_body else region) or file.root)
    editor, written = FileEditor(file), encoded_for(file.source, name)
    pair = site.parent or site
    is_shorthand = (
        file.family.shorthands and pair.type == "pair" and pair.children[0].text == written
    )
    editor.put(*(pair if is_shorthand else site).byte_range, fit_expression(file, site, written))
    text = standalone(file, value, file.bytes_of(value), indent_before(file, statement))
    keyword = adapter_of(file).declaration()
    put_before(editor, statement, b"%s%s = %s%s" % (keyword, written, text, terminator(file)))
    return editor.edits
