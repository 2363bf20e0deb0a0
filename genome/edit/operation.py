"""Define the base class of all operations."""

import asyncio
import inspect
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict

from empryo.genome.base.errors import BadInput
from empryo.genome.edit.transaction import Transaction
from empryo.genome.edit.undecided import Uses
from empryo.genome.languages import SOURCE, language_of
from empryo.genome.languages.syntax_table import languages_with

Group = Literal[
    "Definitions",
    "Declarations",
    "Signatures",
    "Values",
    "Modifiers",
    "Bodies",
    "Members",
    "Decorators and docs",
    "Imports",
    "Refactorings",
    "Text and files",
]
"""The headings of the reference, in order."""

Needs = str | list[str]
"""An operation's languages, or a field that their syntax tables have; see `languages_with`."""

_LAST_ARGUMENTS = {"export": 1, "uses": 2, "expect": 3}
_COMMON_ARGUMENTS = {
    "target": "A symbol: path::Class.method, path:line, path:line:column, or a unique name.",
    "expect": "The digest from show. If the symbol has changed since, the batch is refused.",
    "path": "A file, relative to the project's root.",
    "uses": 'Which undecided places are uses: "all", "none", or a list of "path:line".',
    "code": "Source text, at any indentation and with any line ending.",
}


class Operation(BaseModel):
    """Defines one operation: its fields are its schema, and its docstring is its summary."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)
    op: ClassVar[str]
    group: ClassVar[Group] = "Text and files"
    needs: ClassVar[Needs] = list(SOURCE)
    is_verbatim: ClassVar[bool] = False
    """Whether its text is written exactly as it is given, and never formatted."""

    @classmethod
    def summary(cls) -> str:
        return " ".join(inspect.cleandoc(cls.__doc__ or "").split())

    @classmethod
    def languages(cls) -> list[str]:
        return languages_with(cls.needs) if isinstance(cls.needs, str) else cls.needs

    @classmethod
    def arguments(cls, *, with_expect: bool = True) -> str:
        fields = cls.model_fields
        shown = (name for name in fields if with_expect or name != "expect")
        names = sorted(shown, key=lambda name: _LAST_ARGUMENTS.get(name, 0))
        return ", ".join(name if fields[name].is_required() else f"{name}?" for name in names)

    @classmethod
    def batch_schema(cls) -> dict[str, Any]:
        """Return the JSON schema of one entry of `ops`."""
        schema = cls.model_json_schema()
        for name, field in schema["properties"].items():
            if name in _COMMON_ARGUMENTS:
                field.setdefault("description", _COMMON_ARGUMENTS[name])
        properties = {"op": {"const": cls.op}, **schema["properties"]}
        return {**schema, "properties": properties, "required": ["op", *schema.get("required", ())]}

    @classmethod
    def meanings(cls) -> dict[str, str]:
        """Return the description of each argument that has one."""
        targets = {}
        for name, field in cls.batch_schema()["properties"].items():
            choices = ", ".join(
                f"`{choice}`" for choice in field.get("anyOf", [field])[0].get("enum", ())
            )
            if text := f"{field.get('description', '')} {choices and f'One of {choices}.'}".strip():
                targets[name] = text
        return dict(sorted(targets.items(), key=lambda item: _LAST_ARGUMENTS.get(item[0], 0)))

    @classmethod
    def to_json(cls) -> dict[str, object]:
        return {
            "name": cls.op,
            "group": cls.group,
            "summary": cls.summary(),
            "languages": cls.languages(),
            "schema": cls.batch_schema(),
        }

    def require_language(self, path: str, instead: str = "replace_text") -> None:
        language = language_of(path)
        if not language or language.name not in self.languages():
            raise BadInput(
                "not_applicable",
                f"{self.op} does not apply to the language of {path}. Use {instead}.",
            )

    async def run(self, transaction: Transaction) -> None:
        await asyncio.to_thread(self.apply, transaction)

    def apply(self, transaction: Transaction) -> None:
        raise NotImplementedError


class Deciding(Operation):
    """Is an operation that may meet places which only the user can settle."""

    uses: Uses | None = None
