"""The definitions that must keep one name."""

from collections.abc import Iterator

from empryo.genome.facts import Key
from empryo.genome.graph import Genome
from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.resolve.values import FOREIGN, Value

_STUBS = ((".py", ".pyi"), (".js", ".d.ts"), (".mjs", ".d.mts"), (".cjs", ".d.cts"))


class Kin:
    def __init__(self, genome: Genome) -> None:
        self._genome = genome
        self._evaluator = Evaluator(genome)

    def group(self, seeds: set[Key]) -> set[Key]:
        """These, their stubs, and every member that meets one of them in some class."""
        group: set[Key] = set()
        pending = set(seeds)
        while pending := {key for key in pending - group if self._genome.named(*key)}:
            group |= pending
            twins = {(twin, qualified) for path, qualified in pending for twin in _twins(path)}
            name = next(iter(pending))[1].rpartition(".")[2]
            overridden = {each for key in pending for each in self._genome.overrides(*key)}
            pending = twins | overridden | self.namesakes(pending, name)
        return group

    def namesakes(self, members: set[Key], name: str) -> set[Key]:
        """The members called `name` in any class that shares a subclass with one of `members`."""
        keys = {(path, f"{owner}.{name}") for _, path, owner in self._ancestors(members) if path}
        return {key for key in keys if self._genome.named(*key)}

    def has_foreign_base(self, members: set[Key]) -> bool:
        owners = ((path, qualified.rpartition(".")[0]) for path, qualified in members)
        return any(FOREIGN in self._evaluator.classes.lineage(*owner) for owner in owners)

    def is_rebound(self, path: str, name: str, group: set[Key]) -> bool:
        """Whether a file's name means one of `group` at one time, and something else at another."""
        meanings = {value[1:] for value in self._evaluator.evaluate(path, ("name", name))}
        return bool(meanings & group and meanings - group)

    def _ancestors(self, members: set[Key]) -> set[Value]:
        """Of their classes, and of all that derive from those."""
        classes = [(path, name.rpartition(".")[0]) for path, name in members if "." in name]
        seen = set(classes)
        for key in classes:
            for user, site in self._genome.sites(*key):
                heir = (user, site[4].partition("@")[0])
                if site[3] == "inherit" and heir not in seen and self._derives(heir, key):
                    seen.add(heir)
                    classes.append(heir)
        return {value for key in classes for value in self._evaluator.classes.lineage(*key)}

    def _derives(self, heir: Key, base: Key) -> bool:
        """A class that is only a base's type argument is named there too."""
        return ("instance", *base) in self._evaluator.classes.lineage(*heir)


def _twins(path: str) -> Iterator[str]:
    for code, stub in _STUBS:
        for one, other in ((code, stub), (stub, code)):
            if path.endswith(one):
                yield path.removesuffix(one) + other
