"""The names that Python and its standard library take in strings."""

from empryo.genome.extract.rules.vocabulary import Argument, Call, Keywords, Refers, RuleSet

RULES = RuleSet(
    Refers(Call("unittest.mock.patch.object"), Argument(1, "attribute"), of=Argument(0, "target")),
    Refers(Call("dataclasses.replace"), Keywords(), of=Argument(0)),
)
