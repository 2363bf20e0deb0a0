"""Replace the definitions that equal one by that one, and update their users.

# text.py                              # text.py
def slug(title): ...                   def slug(title): ...
# post.py                        ->    # post.py
def as_slug(words): ...                from text import slug
print(as_slug(words="A b"))            print(slug(title="A b"))
"""

import asyncio
from collections.abc import Sequence

from empryo.genome.analysis.side_effects import effect_of, is_stable, makes_object
from empryo.genome.analysis.signatures import signature_at
from empryo.genome.analysis.variables import Variable, variables_of
from empryo.genome.base.errors import BadInput
from empryo.genome.edit.definitions.definition_editor import DefinitionEditor
from empryo.genome.edit.imports.edit import has_import_model
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.move.import_cycles import make_loadable
from empryo.genome.edit.move.kept_loads import keep_loads
from empryo.genome.edit.move.safe_delete import safe_delete
from empryo.genome.edit.refactor.call_sites import callee_at
from empryo.genome.edit.refactor.change_signature import NewParameter, change_parameters
from empryo.genome.edit.refactor.duplicates import fingerprint
from empryo.genome.edit.refactor.substitution import Substitution
from empryo.genome.edit.text.precedence import as_variable
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import BY_NAME, Key, Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of, is_test
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import MEMBERS, walk
from empryo.genome.syntax.tree import slot

_EXPORTS = ("export_statement", "export_specifier")


async def merge_duplicates(
    transaction: Transaction, kept: Symbol, duplicates: Sequence[Symbol] | None
) -> None:
    """Merge `duplicates` into `kept`, or else every equal definition in the project."""
    before = await asyncio.to_thread(lambda: transaction.genome)
    for duplicate in await asyncio.to_thread(_checked, transaction, kept, duplicates):
        await _rename_parameters(transaction, duplicate[:2], kept[:2])
        await asyncio.to_thread(_replace, transaction, duplicate[:2], kept[:2])
    await asyncio.to_thread(keep_loads, before, transaction)
    await asyncio.to_thread(make_loadable, before, transaction)


def _checked(
    transaction: Transaction, kept: Symbol, duplicates: Sequence[Symbol] | None
) -> Sequence[Symbol]:
    genome, resolver = transaction.genome, ImportResolver(transaction.genome)
    if kept.parent:
        raise BadInput("not_applicable", f"{kept.target} is not top-level. Use pull_up.")
    wanted = fingerprint(resolver, kept)
    if duplicates is None:
        duplicates = [s for s in _candidates(genome, kept) if fingerprint(resolver, s) == wanted]
    if not duplicates:
        raise BadInput("no_match", f"Nothing equals {kept.target}. Name another definition.")
    for symbol in duplicates:
        if symbol.parent or symbol[:2] == kept[:2] or fingerprint(resolver, symbol) != wanted:
            why = f"this is no duplicate of {kept.target}. Make the two equal first."
            raise transaction.parse(symbol.path).refusal(symbol.name_starts[0], why)
        if _has_identity(genome, symbol):
            why = f"{symbol.name} and {kept.name} would be one object, where they are two now."
            transaction.decisions.confirm(symbol.path, symbol.line, why)
    return list({symbol[:2]: symbol for symbol in duplicates}.values())


def _candidates(genome: Genome, kept: Symbol) -> list[Symbol]:
    """Return the top-level definitions that have the member names and numbers of `kept`."""
    editor = DefinitionEditor.of(kept, genome.snapshot.source(kept.path))
    nodes = list(walk(editor.statement))
    words = {editor.syntax.bytes_of(n.children[-1]) for n in nodes if n.type in MEMBERS}
    words |= {editor.syntax.bytes_of(n) for n in nodes if n.type in ("integer", "number")}
    # Two constants may have the same value by chance.
    is_value = editor.kind in ("variable", "constant") and not _is_function(genome, kept)
    return [
        symbol
        for path in genome.files
        if family_of(path) is family_of(kept.path) and has_import_model(path)
        if (is_test(path) or not is_test(kept.path)) and not path.endswith((".pyi", ".d.ts"))
        for symbol in genome.symbols(path)
        if symbol.kind == kept.kind and not symbol.parent and symbol[:2] != kept[:2]
        if symbol.name == kept.name or not is_value
        if all(w in genome.snapshot.source(path).data[symbol.start : symbol.end] for w in words)
    ]


def _is_function(genome: Genome, symbol: Symbol) -> bool:
    return bool(signature_at(parse(genome.snapshot.source(symbol.path)), symbol.name_starts[-1]))


def _has_identity(genome: Genome, symbol: Symbol) -> bool:
    """Return whether code could tell two equal definitions apart, as it can classes and lists."""
    editor = DefinitionEditor.of(symbol, genome.snapshot.source(symbol.path))
    file, value = editor.syntax, slot(editor.definition.match, "value")
    if _is_function(genome, symbol):
        return bool(editor.definition.decorators)
    if not value or symbol.kind not in ("variable", "constant"):
        return symbol.kind in ("class", "enum")
    if not is_stable(file, Variable(symbol.name, variables_of(file).scopes.top)):
        raise file.refusal(value, f"{symbol.name} is assigned more than once.")
    return bool(makes_object(value) or effect_of(file, [value]))


async def _rename_parameters(transaction: Transaction, duplicate: Key, kept: Key) -> None:
    """Give a duplicate the parameter names that stay, so that its callers' keywords follow."""
    genome = await asyncio.to_thread(lambda: transaction.genome)
    symbols = [genome.named(*key)[-1] for key in (duplicate, kept)]
    old, new = (signature_at(transaction.parse(s.path), s.name_starts[-1]) for s in symbols)
    if not (old and new and old.file.table.named_arguments):
        return
    plan = [
        NewParameter(was=was.name, name=None if now.name == was.name else now.name)
        for was, now in zip(old.parameters, new.parameters, strict=True)
    ]
    if any(entry.name for entry in plan):
        await change_parameters(transaction, symbols[0], lambda _: plan)


def _replace(transaction: Transaction, duplicate: Key, kept: Key) -> None:
    """Point the users of a duplicate at the definition that stays, and delete it."""
    genome = transaction.genome
    substitution = Substitution(transaction, transaction.parse(kept[0]))
    own = genome.named(*duplicate)
    for path, (start, end, _, kind, _, manner) in genome.sites(*duplicate):
        is_inside = path == duplicate[0] and any(s.start <= start < s.end for s in own)
        if kind in (*BY_NAME, "import") or manner == "likely" or is_inside:
            continue
        file = transaction.parse(path)
        name = file.node_at(start, end)
        if name.parent and name.parent.type in _EXPORTS:
            continue
        is_qualified = name.parent and name.parent.type in MEMBERS and name.prev_sibling
        site = name.parent if is_qualified and name.parent else name
        span = site.byte_range if name.byte_range == (start, end) else (start, end)
        is_type = variables_of(file).is_type((start, end, kind))
        text = substitution.name_in(file, start, kept[1], as_type=is_type, replacing=duplicate[1])
        substitution.editor(file).put(*span, as_variable(site, text))
        substitution.free(file, callee_at(name)[0])
    substitution.write()
    safe_delete(transaction, transaction.genome.named(*duplicate)[0])
    substitution.drop_imports()
    substitution.add_imports()
