"""The fields that pydantic and SQLModel name in strings, and the methods that they call."""

from empryo.genome.extract.rules.python_parts import DictKeys, Each
from empryo.genome.extract.rules.vocabulary import (
    Argument,
    Arguments,
    Call,
    Defined,
    Deriving,
    Keywords,
    Outside,
    Receiver,
    Refers,
    Returns,
    RuleSet,
    ThisClass,
    Wrapped,
)

BASES = ("pydantic*.BaseModel", "pydantic*.BaseSettings", "sqlmodel.SQLModel", "ninja.Schema")

_MODEL = Deriving(Receiver(), *BASES)
_OF_FIELDS = [f"pydantic*.{name}" for name in ("field_validator", "validator", "field_serializer")]
_OF_MODELS = [f"pydantic*.{name}" for name in ("model_validator", "root_validator")]
_MAKING = ("*.model_validate", "*.model_validate_json", "*.model_construct", "*.parse_obj")
_COPYING = Call("*.model_copy", "*.copy", "*.model_validate", "*.sqlmodel_update")
_DUMPING = Call("*.model_dump", "*.model_dump_json", "*.dict", "*.json")
_CHOSEN = Each(Argument(keyword="include"), Argument(keyword="exclude"))
_RESPONSE = Each(*(Argument(keyword=f"response_model_{word}") for word in ("include", "exclude")))
_ROUTE = Call("*.get", "*.post", "*.put", "*.patch", "*.delete")

RULES = (
    # A file may use a model and import only the project's modules.
    RuleSet(
        Refers(_COPYING, DictKeys(Argument(keyword="update")), of=_MODEL),
        Refers(Call("*.model_validate", "*.parse_obj"), DictKeys(Argument(0)), of=_MODEL),
        Refers(Call("*.model_construct"), Keywords(), of=_MODEL),
        Refers(_DUMPING, Each(_CHOSEN, DictKeys(_CHOSEN)), of=_MODEL),
        Returns(Call(*_MAKING, "*.model_copy"), Wrapped("instance", Receiver())),
    ),
    RuleSet(
        Refers(Call(*_OF_FIELDS), Arguments(), of=ThisClass()),
        Outside(Call(*_OF_FIELDS, *_OF_MODELS), "hook", "pydantic calls it for every value"),
        Outside(Call("pydantic.model_serializer"), "hook", "pydantic calls it to serialise"),
        Outside(Call("pydantic.computed_field"), "field", "pydantic serialises its value"),
        Outside(
            Defined("[^_].*", kind="field"),
            "field",
            "pydantic fills and serialises it",
            bases=BASES,
        ),
        imports=("pydantic", "pydantic_settings", "sqlmodel", "ninja"),
    ),
    RuleSet(
        Refers(_ROUTE, _RESPONSE, of=Argument(keyword="response_model")),
        imports=("fastapi",),
    ),
)
