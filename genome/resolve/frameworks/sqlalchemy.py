"""Resolve the classes that SQLAlchemy finds by name in its registry."""

from empryo.genome.resolve.evaluate import Evaluator
from empryo.genome.resolve.values import FOREIGN, NAMED, Values


class Resolver:
    """Evaluates the `sqlalchemy:` terms."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator

    def mapped(self, path: str, name: str) -> Values:
        """Return the class that the file has under this name, or else the mapped one."""
        own = self._evaluator.lookup.name(path, name)
        if own and own[0][0] in NAMED:
            return own
        files = [file for file, _ in self._evaluator.memo.declared(f"mapped:{name}")]
        form = "symbol" if len(files) == 1 else "likely"
        return tuple((form, file, name) for file in files) or (FOREIGN,)
