"""Move members to a base class. The equal members of its other subclasses go too.

class Shape: ...                    class Shape:
class Ring(Shape):                      def label(self): ...
    def label(self): ...      ->    class Ring(Shape): ...
class Box(Shape):                   class Box(Shape): ...
    def label(self): ...
"""

from collections.abc import Sequence

from empryo.genome.analysis.side_effects import Effect, effect_of
from empryo.genome.base.errors import BadInput
from empryo.genome.edit.definitions.members import DATA_KINDS
from empryo.genome.edit.imports.resolution import ImportResolver
from empryo.genome.edit.move.import_cycles import make_loadable
from empryo.genome.edit.move.kept_loads import keep_loads
from empryo.genome.edit.refactor.class_members import (
    Hierarchy,
    copy_member,
    editors_of,
    implicit_uses,
    is_shared_object,
    own_members_used,
    owner_of,
    remove_members,
    require_movable,
)
from empryo.genome.edit.refactor.duplicates import fingerprint
from empryo.genome.edit.rename.places import Usage
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Key, Symbol
from empryo.genome.index.genome import Genome
from empryo.genome.syntax.tree import slot


def pull_up(
    transaction: Transaction, members: Sequence[tuple[Symbol, Usage]], to: Symbol | None
) -> None:
    """Move members of one class, each given with its uses, to `to` or to the nearest base."""
    before = transaction.genome
    hierarchy, names = Hierarchy(before), [member.name for member, _ in members]
    for member, _ in members:
        require_movable(before, member, names)
    owner = owner_of(members[0][0])
    bases = hierarchy.lineage(owner)[1:]
    if not bases or (to and to[:2] not in bases):
        which = f"no base {to.name}" if to else "no base in the project"
        raise BadInput("not_applicable", f"{owner[1]} has {which}. Use add_base first.")
    base = to[:2] if to else bases[0]
    plans = []
    for member, usage in sorted(members, key=lambda pair: pair[0].start):
        _require_self_contained(hierarchy, member, base, names)
        losing = _with_equal_member(hierarchy, member, base)
        _require_same_members(hierarchy, member, base, losing)
        for why in _side_effects(hierarchy, member, usage, base)[:1]:
            transaction.decisions.confirm(member.path, member.line, why)
        plans.append((member, losing))
    declared = (
        hierarchy.member(base, member.name) for member, losing in plans if base not in losing
    )
    remove_members(transaction, [abstract[:2] for abstract in declared if abstract])
    for member, losing in plans:
        if base not in losing:
            copy_member(transaction, member[:2], base, rises=True)
        copies = [(path, f"{name}.{member.name}") for path, name in losing if (path, name) != base]
        remove_members(transaction, copies)
    keep_loads(before, transaction)
    make_loadable(before, transaction)


def _require_self_contained(
    hierarchy: Hierarchy, member: Symbol, base: Key, moving: Sequence[str]
) -> None:
    """Refuse a member that uses another one which the base lacks."""
    editor = editors_of(hierarchy.genome, member[:2])[0]
    file, value = editor.syntax, slot(editor.definition.match, "value")
    for node in own_members_used(hierarchy.genome, member):
        name = file.text(node)
        is_below = hierarchy.provider(owner_of(member), name) and not hierarchy.provider(base, name)
        if is_below and name not in moving:
            raise file.refusal(node, f"{base[1]} has no {name}. Add it to `also`, or declare it.")
    is_per_object = member.kind in DATA_KINDS and not is_shared_object(hierarchy.genome, member)
    is_computed = (
        value and value.type != "new_expression" and effect_of(file, [value]) == Effect.ACTS
    )
    if is_per_object and value and is_computed:
        raise file.refusal(value, f"this would run earlier, and for every {base[1]}.")


def _with_equal_member(hierarchy: Hierarchy, member: Symbol, base: Key) -> list[Key]:
    """Return the classes, from `base` down, that could as well inherit the member."""
    genome, resolver = hierarchy.genome, ImportResolver(hierarchy.genome)
    if is_shared_object(genome, member):
        return [owner_of(member)]
    wanted = fingerprint(resolver, member, keeps_parameters=True)
    equal = [
        owner
        for owner in hierarchy.family(base)
        if (twin := hierarchy.member(owner, member.name)) and not twin.implicit
        if fingerprint(resolver, twin, keeps_parameters=True) == wanted
    ]
    # One that overrides a different member on the way to the base has to stay.
    return [
        owner
        for owner in equal
        if owner == owner_of(member)
        or hierarchy.provider(owner, member.name, [base], equal) == base
    ]


def _require_same_members(
    hierarchy: Hierarchy, member: Symbol, base: Key, losing: Sequence[Key]
) -> None:
    """Refuse if some class would get other code for the member than it has now."""
    genome = hierarchy.genome
    for owner in hierarchy.family(base):
        now = hierarchy.provider(owner, member.name)
        then = hierarchy.provider(owner, member.name, [base], losing)
        present = now and hierarchy.member(now, member.name)
        if not (present and then) or _is_abstract(genome, present):
            continue
        is_ours = now in losing
        if is_ours != (then == base) or (not is_ours and now != then):
            raise BadInput(
                "unsafe",
                f"{owner[1]} would get the pulled {member.name} in place of "
                f"{present.target}. Make the two equal, or rename one.",
            )


def _is_abstract(genome: Genome, member: Symbol) -> bool:
    """Return whether a member is only declared, for subclasses to define."""
    for editor in editors_of(genome, member[:2]):
        decorators = b"".join(map(editor.syntax.bytes_of, editor.definition.decorators))
        return bool(editor.head.modifier("abstract")) or b"abstractmethod" in decorators
    return False


def _side_effects(hierarchy: Hierarchy, member: Symbol, usage: Usage, base: Key) -> list[str]:
    """Return why the classes that gain the member may act differently, though no code names it."""
    reasons = [place.reason for place in implicit_uses(member, usage)]
    for place in (*usage.sure, *usage.possible):
        line = hierarchy.genome.snapshot.source(place.path).line(place.line)
        if place.kind == "label" and b"hasattr(" in line:
            reasons.append(f"{place.path}:{place.line} tests whether a value has it.")
    collecting = (key for key in (base, owner_of(member)) if hierarchy.collects_fields(key))
    if member.kind in DATA_KINDS:
        reasons += (
            f"A decorator or a base of {name} may read its fields." for _, name in collecting
        )
    return [f"{reason} Every {base[1]} would have {member.name}." for reason in reasons]
