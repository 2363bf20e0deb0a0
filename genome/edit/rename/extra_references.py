"""Find the sure uses that the genome has no sites for: export lists, implied keys and imports."""

from collections.abc import Iterator

from empryo.genome.base.source import encode
from empryo.genome.edit.rename.auto_imports import auto_imported_uses
from empryo.genome.edit.rename.occurrences import whole_name
from empryo.genome.edit.rename.structural import StructuralTypes
from empryo.genome.edit.rename.typed_keys import TypedKeys
from empryo.genome.extract.facts import Key
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.syntax.cache import parse

_HOLD_LISTS = ("variable", "field", "module")


def extra_references(
    genome: Genome, evaluator: Evaluator, group: set[Key], name: str
) -> Iterator[tuple[str, int]]:
    """Yield the path and the offset of each such use of `group`."""
    yield from _echoes(genome, group, name)
    path, qualified = min(group)
    family, word = family_of(path), encode(name)
    has_keys = family.name == "python" and genome.named(path, qualified)[0].kind == "field"
    keys = TypedKeys(genome, evaluator, group) if has_keys else None
    if family.name == "typescript" and "." in qualified:
        yield from StructuralTypes(genome, evaluator).literal_keys(group, name)
    elif family.name == "typescript":
        yield from auto_imported_uses(genome, path, name)
    if not (keys and keys.applies):
        return
    for file in (path for path in genome.files if family_of(path) is family):
        source = genome.snapshot.source(file)
        if word in source.data:
            yield from ((file, start) for start in keys.within(source, word))


def _echoes(genome: Genome, group: set[Key], name: str) -> Iterator[tuple[str, int]]:
    """Yield the name's places in nodes captured as `@echo`, in the definition or beside it."""
    for path, qualified in group:
        source, symbol = genome.snapshot.source(path), genome.named(path, qualified)[0]
        word, nodes = whole_name(name, {family_of(path)}), parse(source).matches("echo")
        for node in (match["echo"][0] for match in nodes):
            owner = genome.enclosing(path, node.start_byte)
            if node.type == "instance_variable":
                # Ruby's attribute `a` reads `@a`, in any method of its class.
                is_near = owner and symbol.parent in (owner.qualified, owner.parent)
                is_own = is_near and symbol.kind == "property"
            else:
                # An export list may be a variable itself, or be in a module without a scope.
                is_list = owner and owner.kind in _HOLD_LISTS and owner.parent == symbol.parent
                is_own = is_list or (owner.qualified if owner else "") in (qualified, symbol.parent)
            matches = word.finditer(source.data, *node.byte_range) if is_own else ()
            yield from ((path, match.start()) for match in matches)
