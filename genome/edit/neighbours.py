"""Make sure that an edit to one definition leaves the code beside it meaning the same."""

from collections.abc import Sequence

from empryo.genome.edit.place import Place
from empryo.genome.edit.staging import Splice, spliced
from empryo.genome.errors import BadInput
from empryo.genome.source import Source
from empryo.genome.syntax import Syntax


def require_intact(place: Place, splices: Sequence[Splice]) -> None:
    """New code can swallow a neighbour, or run on into it where semicolons are left out."""
    old, own = place.syntax, place.statement()
    new = Syntax(Source(old.source.path, spliced(old.source.data, splices)), old.language)
    if len(new.errors()) > len(old.errors()):
        return  # The gate says what does not parse, and where.
    first, last = min(place.definition.start, own.start_byte), own.end_byte
    others = [each for each in place.container().named_children if not each.is_extra]
    earlier = [each for each in others if each.end_byte <= first][-1:]
    later = [each for each in others if each.start_byte >= last][:1]
    for neighbour in (*earlier, *later):
        start, end = neighbour.start_byte, old.end(neighbour)
        if neighbour.has_error or any(start < b and a < end for a, b, _ in splices):
            continue
        shift = sum(len(text) - (b - a) for a, b, text in splices if b <= start)
        node = new.root.descendant_for_byte_range(start + shift, end + shift)
        while node and node.type != neighbour.type and node.parent:
            node = node.parent
        if not node or (node.start_byte, new.end(node)) != (start + shift, end + shift):
            raise BadInput(
                "bad_code",
                f"That would run into the code at line {old.source.line_of(start)} of "
                f"{old.source.path}. End the statement before it with `;`, or use replace_text.",
            )
