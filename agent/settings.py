"""The shape of the settings."""

from pydantic import BaseModel, ConfigDict, Field

FORMAT = 1


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Server(_Table):
    command: list[str] = Field(min_length=1)


class Language(_Table):
    servers: list[str]


class Gate(_Table):
    timeout: float = Field(default=60, gt=0, allow_inf_nan=False)


class Roles(_Table):
    """Models, as `provider/name`. A role that is not set falls back to `brain`."""

    brain: str | None = None
    spark: str | None = None
    ember: str | None = None
    explore: str | None = None
    verify: str | None = None
    goal_review: str | None = None
    desloppify: str | None = None
    summarize: str | None = None
    compact: str | None = None
    web_search: str | None = None


class Settings(_Table):
    format: int = Field(default=FORMAT, ge=1, le=FORMAT)
    servers: dict[str, Server] = {}
    languages: dict[str, Language] = {}
    gate: Gate = Gate()
    roles: Roles = Roles()
