"""Move members from a class to each of its subclasses.

class Shape:                        class Shape: ...
    def label(self): ...      ->    class Ring(Shape):
class Ring(Shape): ...                  def label(self): ...
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from empryo.genome.base.errors import BadInput
from empryo.genome.edit.definitions.members import DATA_KINDS
from empryo.genome.edit.move.import_cycles import make_loadable
from empryo.genome.edit.move.kept_loads import keep_loads
from empryo.genome.edit.refactor.class_members import (
    Hierarchy,
    copy_member,
    implicit_uses,
    is_shared_object,
    owner_of,
    remove_members,
    require_movable,
)
from empryo.genome.edit.rename.places import Usage
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Key, Symbol, site_owner
from empryo.genome.index.genome import Genome


def push_down(
    transaction: Transaction, members: Sequence[tuple[Symbol, Usage]], to: Sequence[Symbol] | None
) -> None:
    """Move members of one class, each given with its uses, to `to` or to all direct subclasses."""
    before = transaction.genome
    hierarchy, names = Hierarchy(before), [member.name for member, _ in members]
    for member, _ in members:
        require_movable(before, member, names)
    owner = owner_of(members[0][0])
    heirs = hierarchy.children(owner) if to is None else [symbol[:2] for symbol in to]
    if not heirs or not set(heirs) <= set(hierarchy.family(owner)) - {owner}:
        raise BadInput("not_applicable", f"{owner[1]} has no such subclass. Use move_method.")
    copies: dict[Symbol, list[Key]] = {}
    for member, usage in sorted(members, key=lambda pair: pair[0].start):
        gaining = [heir for heir in heirs if hierarchy.provider(heir, member.name) == owner]
        if not gaining:
            raise BadInput(
                "not_applicable", f"No subclass inherits {member.name}. Use safe_delete."
            )
        _require_same_members(hierarchy, member, gaining)
        _ask(transaction, hierarchy, member, usage, gaining)
        for heir in gaining:
            copy_member(transaction, member[:2], heir)
        copies[member] = [(path, f"{name}.{member.name}") for path, name in gaining]
    remove_members(transaction, [member[:2] for member in copies])
    moved = {member[:2] for member in copies}
    for member, keys in copies.items():
        lost = _users(before, [member[:2]], moved) - _users(transaction.genome, keys, ())
        for path, site in before.sites(*member[:2]):
            if (path, site[4]) in lost and site[3] != "override":
                raise BadInput(
                    "unsafe",
                    f"{path}:{site[2]}: this uses {member.name} on any {owner[1]}, which would no "
                    "longer have it. Change that first, or add its method to `also`.",
                )
    keep_loads(before, transaction)
    make_loadable(before, transaction)


def _require_same_members(hierarchy: Hierarchy, member: Symbol, gaining: Sequence[Key]) -> None:
    """Refuse if a class would get other code for the member, or a shared value would be copied."""
    owner = owner_of(member)
    if len(gaining) > 1 and is_shared_object(hierarchy.genome, member):
        raise BadInput(
            "unsafe", f"The subclasses share the value of {member.target}. Name just one in `to`."
        )
    for user in hierarchy.family(owner):
        now = hierarchy.provider(user, member.name)
        then = hierarchy.provider(user, member.name, gaining, [owner])
        is_unused = user == owner and not hierarchy.is_instantiated(owner)
        if then and then not in (gaining if now == owner else [now]) and not is_unused:
            raise BadInput(
                "unsafe", f"{user[1]} would get {member.name} from {then[1]}. Override it first."
            )


def _ask(
    transaction: Transaction,
    hierarchy: Hierarchy,
    member: Symbol,
    usage: Usage,
    gaining: Sequence[Key],
) -> None:
    """Ask about what may use the member on an object that would lose it."""
    owner, confirm = owner_of(member), transaction.decisions.confirm
    if member.kind in DATA_KINDS and hierarchy.collects_fields(owner):
        confirm(
            member.path, member.line, f"A decorator or a base of {owner[1]} may read its fields."
        )
    losers = [
        user[1]
        for user in hierarchy.family(owner)
        if hierarchy.provider(user, member.name, gaining, [owner]) is None
        and (user != owner or hierarchy.is_instantiated(owner))
    ]
    sites = (pair for key in usage.group for pair in hierarchy.genome.sites(*key))
    resolved = {(path, site[0]) for path, site in sites if site[5] != "likely"}
    untyped = [place for place in usage.sure if (place.path, place.start) not in resolved]
    for place in (*untyped, *usage.possible, *implicit_uses(member, usage)) if losers else ():
        confirm(
            place.path, place.line, f"This may need {member.name} of {losers[0]}, which loses it."
        )


def _users(genome: Genome, members: Iterable[Key], moved: Collection[Key]) -> Counter[Key]:
    """Count the uses of these members in each definition, other than the `moved` ones."""
    places = {
        (path, site[4], site[0])
        for key in members
        for path, site in genome.sites(*key)
        if site[3] not in ("override", "doc") and site[5] != "likely"
        if site_owner(path, site) not in moved
    }
    return Counter(place[:2] for place in places)
