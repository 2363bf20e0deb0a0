"""Copy a member to another class with the imports that it needs, and remove it from its own."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache

from tree_sitter import Node

from empryo.genome.analysis.adapters import adapter_of
from empryo.genome.analysis.side_effects import Effect, effect_of, makes_object
from empryo.genome.analysis.variables import Variable, variables_of
from empryo.genome.base.errors import BadInput
from empryo.genome.edit.definitions.definition_editor import DefinitionEditor
from empryo.genome.edit.definitions.insert_remove import extent, remove_definition
from empryo.genome.edit.definitions.members import DATA_KINDS, members_of, with_member
from empryo.genome.edit.imports.unused import drop_unused
from empryo.genome.edit.refactor.call_sites import is_constructor
from empryo.genome.edit.refactor.substitution import Substitution
from empryo.genome.edit.rename.places import Place, Usage
from empryo.genome.edit.rename.related_symbols import RelatedSymbols
from empryo.genome.edit.text.file_editor import FileEditor
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Key, Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of
from empryo.genome.query.targets import shown_start
from empryo.genome.resolve.values import FOREIGN
from empryo.genome.syntax.nodes import FUNCTIONS, MEMBERS, ancestors, walk, within
from empryo.genome.syntax.tree import slot

_RECEIVERS = (b"self", b"cls", b"this")
_OVERRIDE = re.compile(rb"@(typing\.|t\.)?override\s+|override\s+")


class Hierarchy:
    """Answers questions about the classes of one genome."""

    def __init__(self, genome: Genome) -> None:
        self.genome = genome
        self._related = RelatedSymbols(genome)
        self.family = cache(self._family)

    def lineage(self, owner: Key) -> list[Key]:
        """Return a class and its ancestors in the project, in the order of member lookup."""
        line = self._related.evaluator.classes.lineage(*owner)
        return [value[1:] for value in line if value[1] and self._is_class(value[1:])]

    def _is_class(self, key: Key) -> bool:
        return any(symbol.kind == "class" for symbol in self.genome.named(*key))

    def _family(self, owner: Key) -> list[Key]:
        """Return a class and all that derive from it."""
        relatives = sorted(value[1:] for value in self._related.relatives({owner}) if value[1])
        return [key for key in relatives if owner in self.lineage(key)]

    def children(self, owner: Key) -> list[Key]:
        """Return the classes that derive from `owner` and from none of its other subclasses."""
        below = set(self.family(owner)) - {owner}
        return [key for key in sorted(below) if below.isdisjoint(self.lineage(key)[1:])]

    def member(self, owner: Key, name: str) -> Symbol | None:
        """Return the member that a class itself defines."""
        return next(iter(self.genome.named(owner[0], f"{owner[1]}.{name}")), None)

    def provider(
        self, owner: Key, name: str, gaining: Collection[Key] = (), losing: Collection[Key] = ()
    ) -> Key | None:
        """Return the class from which `owner` gets a member, once some have gained or lost it."""
        having = (
            key
            for key in self.lineage(owner)
            if key in gaining or (self.member(key, name) and key not in losing)
        )
        return next(having, None)

    def is_instantiated(self, owner: Key) -> bool:
        return any(site[3] == "call" for _, site in self.genome.sites(*owner))

    def collects_fields(self, owner: Key) -> bool:
        """Return whether a decorator or a library's base may read a class's fields."""
        symbol = self.genome.named(*owner)[0]
        editor = DefinitionEditor.of(symbol, self.genome.snapshot.source(symbol.path))
        is_foreign = FOREIGN in self._related.evaluator.classes.lineage(*owner)
        is_abstract = re.search(r"\((abc\.)?ABC\)", self.genome.signature(symbol))
        return bool(editor.definition.decorators) or (is_foreign and not is_abstract)


def owner_of(member: Symbol) -> Key:
    return member.path, member.parent


def editors_of(genome: Genome, key: Key) -> list[DefinitionEditor]:
    """Return an editor for each definition of a member, such as a getter and its setter."""
    source = genome.snapshot.source(key[0])
    symbols = (symbol for symbol in genome.named(*key) if not symbol.implicit)
    return [DefinitionEditor.of(symbol, source) for symbol in symbols]


def require_class(symbol: Symbol, like: Symbol) -> None:
    if symbol.kind != "class" or family_of(symbol.path) is not family_of(like.path):
        raise BadInput(
            "not_applicable", f"{symbol.target} is no class in this language. Name one that is."
        )


def require_movable(genome: Genome, member: Symbol, companions: Collection[str] = ()) -> None:
    """Refuse a member whose code only works in its own class. `companions` go with it."""
    owners = genome.named(*owner_of(member))
    if member.implicit or is_constructor(member) or not owners or owners[0].kind != "class":
        raise BadInput(
            "not_applicable",
            f"{member.target} is not a method or a field that a class's body declares. Name one.",
        )
    editors = editors_of(genome, member[:2])
    file, moving = editors[0].syntax, {member.name, *companions}
    for editor in editors:
        editor.require_own_statement()
        for node in walk(editor.statement):
            if adapter_of(file).is_private(node):
                raise file.refusal(node, f"`{file.text(node)}` only works in {member.parent}.")
        value = slot(editor.definition.match, "value") if editor.kind in DATA_KINDS else None
        for node in walk(value, stop=FUNCTIONS) if value else ():
            # A field is set when its class's constructor starts, which is sooner in a base.
            if node.type == "this" and file.text((node.parent or node).children[-1]) not in moving:
                raise file.refusal(
                    node, f"`this` would be in another state when {member.name} is set."
                )
        for use in variables_of(file).between(*extent(editor)):
            name, scope = use.variable
            is_outer = use.variable.is_local and not within(scope.node, extent(editor))
            if is_outer and name not in moving and use.node.type != "type_identifier":
                raise file.refusal(use.node, f"{name} is only known in {member.parent}.")
    keys = ((member.path, f"{member.parent}.{name}") for name in moving)
    spans = [extent(editor) for key in keys for editor in editors_of(genome, key)]
    for use in variables_of(file).of(Variable(member.name, editors[0].definition.scope)):
        if not any(within(use.node, span) for span in spans):
            raise file.refusal(use.node, f"the class's body needs {member.name} here.")


def implicit_uses(member: Symbol, usage: Usage) -> list[Place]:
    """Return why a member may run although no code names it, as places at its definition."""
    why = f"The language itself uses {member.name}."
    own = Place(member.path, member.start, member.end, member.line, reason=why)
    return [*usage.outside] or [own] * bool(re.fullmatch(r"__\w+__", member.name))


def own_members_used(genome: Genome, member: Symbol) -> Iterator[Node]:
    """Yield the `x` of each `self.x` or `this.x` in a member."""
    for editor in editors_of(genome, member[:2]):
        for node in walk(editor.statement):
            if node.type in MEMBERS and node.children[0].text in _RECEIVERS:
                yield node.children[-1]


def is_shared_object(genome: Genome, member: Symbol) -> bool:
    """Return whether a field holds one object for its whole class, so that copies would differ."""
    editor = editors_of(genome, member[:2])[0]
    value = slot(editor.definition.match, "value")
    is_of_class = adapter_of(editor.syntax).explicit_receiver or editor.head.modifier("static")
    if not (value and is_of_class and member.kind in DATA_KINDS):
        return False
    return makes_object(value) or effect_of(editor.syntax, [value]) == Effect.ACTS


def copy_member(transaction: Transaction, member: Key, to: Key, *, rises: bool = False) -> None:
    """Add a member's code to a class. One that `rises` to a base stops being private there."""
    for index in range(len(editors_of(transaction.genome, member))):
        editor = editors_of(transaction.genome, member)[index]
        (holder, *_) = editors_of(transaction.genome, to)
        substitution, copy = Substitution(transaction, editor.syntax), FileEditor(editor.syntax)
        start, end = extent(editor)
        end = editor.end_of_line(end) or end
        substitution.carry(copy, (start, end), holder.syntax, holder.symbol.start)
        for part in (*editor.definition.decorators, *editor.head.modifiers) if rises else ():
            if word := _OVERRIDE.match(editor.source.data, part.start_byte):
                copy.put(*word.span(), b"")
            elif part.text == b"private":
                copy.put(*part.byte_range, b"protected")
        code, peers = copy.read(shown_start(editor.source, start), end), members_of(holder)
        is_field = editor.kind in DATA_KINDS
        peers = [peer for peer in peers if peer.kind in DATA_KINDS or not is_field]
        transaction.put(to[0], with_member(holder, code, peers, int(not is_field)).source.data)
        substitution.add_imports()
    _wait_for_later_names(transaction, (to[0], f"{to[1]}.{member[1].rpartition('.')[2]}"))


def _wait_for_later_names(transaction: Transaction, member: Key) -> None:
    """Quote the annotations that name what the file defines later, and refuse other such uses."""
    editors = editors_of(transaction.genome, member)
    file, queue = editors[0].syntax, FileEditor(editors[0].syntax)
    variables, adapter = variables_of(file), adapter_of(file)
    for editor in editors:
        for use in variables.between(*extent(editor)):
            bindings = (other.node for other in variables.of(use.variable) if other.declares)
            first = next(bindings, None)
            if use.variable.is_local or not first or _is_bound_before(first, editor):
                continue
            if variables.function_around((*use.node.byte_range, "value")):
                continue
            types = [node for node in ancestors(use.node) if node.type == "type"]
            if types and (text := adapter.annotation(file.bytes_of(types[-1]), is_defined=False)):
                queue.put(*types[-1].byte_range, text)
            elif not adapter.is_type_use(use.node, "value"):
                raise file.refusal(first, f"{editor.symbol.name} would need this before it is set.")
    transaction.splice(file.source, queue.edits)


def _is_bound_before(name: Node, member: DefinitionEditor) -> bool:
    file = member.syntax
    holder, binder = (file.top_statement(node.start_byte) for node in (member.statement, name))
    is_hoisted = bool(name.parent and name.parent.type == "function_declaration")
    is_own_class = binder == holder and adapter_of(file).declares_variables
    return is_hoisted or is_own_class or binder.start_byte < holder.start_byte


def remove_members(transaction: Transaction, members: Sequence[Key]) -> None:
    """Remove members from their classes, with the imports that only they needed."""
    for key in members:
        freed: set[str] = set()
        while editors := editors_of(transaction.genome, key):
            span, names = extent(editors[-1]), variables_of(editors[-1].syntax).names
            freed.update(n for n in names if any(span[0] <= use[0] < span[1] for use in names[n]))
            transaction.splice(editors[-1].source, [remove_definition(editors[-1])])
        drop_unused(transaction, key[0], freed)
