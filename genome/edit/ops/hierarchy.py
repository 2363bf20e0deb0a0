"""Define the refactorings that move members between classes, and that merge definitions."""

import asyncio

from pydantic import Field

from empryo.genome.edit.operation import Deciding
from empryo.genome.edit.ops.refactorings import Refactoring
from empryo.genome.edit.refactor.call_sites import find_call_sites
from empryo.genome.edit.refactor.merge_duplicates import merge_duplicates
from empryo.genome.edit.refactor.move_method import move_method
from empryo.genome.edit.refactor.pull_up import pull_up
from empryo.genome.edit.refactor.push_down import push_down
from empryo.genome.edit.rename.places import Usage
from empryo.genome.edit.rename.uses import find_uses
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Symbol
from empryo.genome.query.targets import locate, locate_entity


async def _located(transaction: Transaction, *targets: str) -> list[Symbol]:
    return await asyncio.to_thread(lambda: [locate_entity(transaction.genome, t) for t in targets])


class MoveMethod(Refactoring, Deciding):
    """Move a method to another class, and update its calls. An instance method goes to the class
    of one of its parameters or fields."""

    op = "move_method"
    to: str = Field(description="The class.")
    via: str | None = Field(None, description="That parameter or field, if types do not tell.")

    async def run(self, transaction: Transaction) -> None:
        sites = await find_call_sites(
            transaction, await asyncio.to_thread(self.symbol, transaction)
        )
        to = await asyncio.to_thread(locate, transaction.genome, self.to)
        await asyncio.to_thread(move_method, transaction, sites, to, self.via)


class _OnMembers(Refactoring, Deciding):
    also: list[str] = Field([], description="More members of its class, to go with it.")

    async def members(self, transaction: Transaction) -> list[tuple[Symbol, Usage]]:
        (first,) = await _located(transaction, self.target)
        self.checked(transaction, first)
        others = (f"{first.path}::{first.parent}.{name}" for name in self.also)
        symbols = dict.fromkeys([first, *await _located(transaction, *others)])
        return [(symbol, await find_uses(transaction, symbol)) for symbol in symbols]


class PullUp(_OnMembers):
    """Move a method or a field to a base class. Equal ones in its other subclasses go too."""

    op = "pull_up"
    to: str | None = Field(None, description="The base. By default the nearest.")

    async def run(self, transaction: Transaction) -> None:
        (to,) = await _located(transaction, self.to) if self.to else [None]
        await asyncio.to_thread(pull_up, transaction, await self.members(transaction), to)


class PushDown(_OnMembers):
    """Move a method or a field to the subclasses of its class."""

    op = "push_down"
    to: list[str] | None = Field(None, description="Only these subclasses.")

    async def run(self, transaction: Transaction) -> None:
        to = None if self.to is None else await _located(transaction, *self.to)
        await asyncio.to_thread(push_down, transaction, await self.members(transaction), to)


class MergeDuplicates(Refactoring, Deciding):
    """Keep a top-level definition in place of those that equal it, apart from local names. Their
    users follow."""

    op = "merge_duplicates"
    duplicates: list[str] | None = Field(None, description="Their targets. By default all.")

    async def run(self, transaction: Transaction) -> None:
        kept, *others = await _located(transaction, self.target, *self.duplicates or ())
        chosen = None if self.duplicates is None else others
        await merge_duplicates(transaction, self.checked(transaction, kept), chosen)
