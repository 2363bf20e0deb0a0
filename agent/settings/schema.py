"""The schema of the settings: one class for each TOML table.

A key in a project's settings needs the user's trust, unless it is marked `Harmless` here.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    PositiveInt,
    field_validator,
)

from empryo.agent.settings.permission_rule import Rule
from empryo.genome.base.errors import did_you_mean
from empryo.genome.languages import SOURCE


class Table(BaseModel):
    """The base of every table of settings: frozen, strictly typed, and without unknown keys."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


@dataclass(frozen=True)
class Harmless:
    """A marker for a key that an untrusted project may set, as in `Annotated[int, IF_LOWER]`."""

    when: Callable[[Any, Any], bool] | None = None
    """Takes the project's value and the user's, and returns whether the project's is stricter."""


HARMLESS = Harmless()
IF_LOWER = Harmless(lambda projects, users: users is None or projects <= users)
IF_FEWER = Harmless(lambda projects, users: set(projects) <= set(users))
IF_ON = Harmless(lambda projects, users: projects or not users)
IF_OFF = Harmless(lambda projects, users: not projects or users is True)


class Server(Table):
    """A language server's command and options, as `[servers.NAME]` gives them."""

    command: list[str] = Field(default=[], min_length=1)
    init_options: dict[str, JsonValue] = {}
    settings: dict[str, JsonValue] = {}
    env: dict[str, str] = {}

    @field_validator("env")
    @classmethod
    def _require_variables(cls, variables: dict[str, str]) -> dict[str, str]:
        for name, value in variables.items():
            if not name or "=" in name or "\0" in name + value:
                raise ValueError(f"{name!r} cannot be set as an environment variable")
        return variables


class Check(Table):
    """A command-line checker, as `[checks.NAME]` gives it."""

    command: list[str] = Field(min_length=1)
    languages: list[str] = Field(min_length=1)
    linter: bool = False

    @field_validator("languages")
    @classmethod
    def _require_known(cls, names: list[str]) -> list[str]:
        for name in set(names) - SOURCE.keys():
            raise ValueError(
                f"there is no language {name}.{did_you_mean(name, SOURCE)}".rstrip(".")
            )
        return names


class Language(Table):
    """The checkers that are chosen for one language."""

    servers: list[str]


class Gate(Table):
    """The settings of the gate."""

    timeout: Annotated[float, HARMLESS] = Field(default=60, gt=0, allow_inf_nan=False)
    ignore: Annotated[list[str], IF_FEWER] = []


class Formatting(Table):
    """Whether the project's formatters run on the files that a batch changes."""

    enabled: Annotated[bool, IF_LOWER] = True


class Registry(Table):
    """The registry that servers are installed from."""

    source: str = ""
    """The address of a mirror of `registry.json.zip`, or the path of a copy."""
    github: str = Field(default="https://github.com", pattern="^https?://")
    """The prefix of `/OWNER/REPOSITORY/releases/...` in a release's address."""


MAX_TASKS = 8

Models = str | list[str] | None
"""A model as `provider/name`, or a list in which each is the fallback of the one before."""
Dollars = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Roles(Table):
    """The models of each role. A role that is not set falls back to `brain`."""

    brain: Models = None
    spark: Models = None
    ember: Models = None
    explore: Models = None
    verify: Models = None
    goal_review: Models = None
    desloppify: Models = None
    summarize: Models = None
    compact: Models = None
    web_search: Models = None

    def chain(self, role: str) -> tuple[str, ...]:
        """Return the role's model, followed by its fallbacks."""
        models = dict(self).get(role) or ()
        return (models,) if isinstance(models, str) else tuple(models)


class Budget(Table):
    """The most that one run, or all runs of a day, may spend."""

    run_dollars: Dollars | None = None
    run_tokens: PositiveInt | None = None
    day_dollars: Dollars | None = None
    day_tokens: PositiveInt | None = None


class Dispatch(Table):
    """The limits of sub-agents. All but `parallel` apply to each sub-agent separately."""

    parallel: Annotated[int, IF_LOWER] = Field(default=3, ge=1, le=MAX_TASKS)
    max_steps: Annotated[PositiveInt, IF_LOWER] = 20
    dollars: Dollars | None = None
    tokens: PositiveInt | None = None


class Passes(Table):
    """The review and clean-up passes that follow the brain's work."""

    verify: Annotated[bool, IF_ON] = False
    goal_review: Annotated[bool, IF_ON] = False
    desloppify: Annotated[bool, IF_OFF] = False
    rounds: int = Field(default=2, ge=0, le=10)
    """How many times reviews may send the work back."""


class Summarize(Table):
    """The uses of the `summarize` role. By default each is on if that role has its own model."""

    titles: Annotated[bool | None, IF_OFF] = None
    digests: Annotated[bool | None, IF_OFF] = None


class Compaction(Table):
    """The settings that decide when a conversation is compacted."""

    at_tokens: Annotated[PositiveInt | None, IF_LOWER] = None


_Rate = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_ProviderName = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]*$")]


class Price(Table):
    """A model's price in US dollars per million tokens. Cached tokens default to `input`."""

    input: _Rate
    output: _Rate
    cache_read: _Rate | None = None
    cache_write: _Rate | None = None


class DeclaredModel(Table):
    """What the user declares about one model."""

    context_window: int | None = Field(default=None, ge=1024)
    max_output: int | None = Field(default=None, ge=1)
    price: Price | None = None
    body: dict[str, JsonValue] = {}
    """Extra fields for each request, such as the reasoning effort."""


class DeclaredProvider(Table):
    """A provider of the user's own, or changes to a built-in one."""

    url: str | None = None
    protocol: Literal["anthropic", "openai-chat", "openai-responses"] | None = None
    key_variable: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    local: bool | None = None
    cache_marks: bool | None = None
    models: dict[str, DeclaredModel] = {}


def _valid_rule(text: str) -> str:
    Rule.parse(text)
    return text


def _valid_matcher(text: str) -> str:
    try:
        re.compile("" if text == "*" else text)
    except re.error as error:
        raise ValueError(f"it is not a regular expression ({error})") from error
    return text


Rules = list[Annotated[str, AfterValidator(_valid_rule)]]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Address = Annotated[str, Field(pattern=r"^https?://[^\s/]\S*$")]
Command = Annotated[str, Field(pattern=r"^[^\x00]+$")]


class PermissionRules(Table):
    """The rules that allow a tool call, deny it, or have the user asked."""

    allow: Rules = []
    ask: Annotated[Rules, HARMLESS] = []
    deny: Annotated[Rules, HARMLESS] = []


class Hook(Table):
    """A command that runs at an event."""

    command: Command
    matcher: Annotated[str, AfterValidator(_valid_matcher)] = ""
    timeout: Seconds = 60


class HookEvents(Table):
    """The hooks of each event, under Claude Code's names for the events."""

    PreToolUse: list[Hook] = []
    PostToolUse: list[Hook] = []
    PostToolUseFailure: list[Hook] = []
    UserPromptSubmit: list[Hook] = []
    Stop: list[Hook] = []
    StopFailure: list[Hook] = []
    PreCompact: list[Hook] = []
    PostCompact: list[Hook] = []
    SubagentStart: list[Hook] = []
    SubagentStop: list[Hook] = []
    SessionStart: list[Hook] = []
    SessionEnd: list[Hook] = []
    Notification: list[Hook] = []


class McpServer(Table):
    """An MCP server whose tools the agent may call."""

    command: list[Command] = []
    env: dict[str, str] = {}
    url: Address | None = None
    headers: dict[str, str] = {}
    tools: list[str] = ["*"]
    enabled: bool = True
    start_timeout: Seconds = 30
    timeout: Seconds = 120


class GivenMcpServer(McpServer):
    """An MCP server that an editor supplies. `${NAME}` in its values is not expanded."""

    command: list[str] = []


class ShellOptions(Table):
    """The settings of the `shell` tool."""

    timeout: Annotated[Seconds, IF_LOWER] = 120
    max_timeout: Annotated[Seconds, IF_LOWER] = 600


class TestOptions(Table):
    """The settings of the `test` tool."""

    command: Command | None = None
    timeout: Annotated[Seconds, IF_LOWER] = 600


class WebOptions(Table):
    """The settings of the `web_search` and `fetch` tools."""

    search: Literal["brave", "searxng", "provider"] | None = None
    brave_url: Address = "https://api.search.brave.com/res/v1/web/search"
    searxng_url: Address | None = None
    timeout: Seconds = 30


FORMAT = 1


class Settings(Table):
    """All the settings, merged from the user's file and the project's."""

    servers: dict[str, Server] = {}
    checks: dict[str, Check] = {}
    languages: dict[str, Language] = {}
    gate: Gate = Gate()
    formatting: Formatting = Formatting()
    registry: Registry = Registry()
    roles: Roles = Roles()
    budget: Budget = Budget()
    dispatch: Dispatch = Dispatch()
    passes: Passes = Passes()
    summarize: Summarize = Summarize()
    compaction: Compaction = Compaction()
    providers: dict[_ProviderName, DeclaredProvider] = {}
    permissions: PermissionRules = PermissionRules()
    hooks: HookEvents = HookEvents()
    mcp: dict[str, McpServer] = {}
    shell: ShellOptions = ShellOptions()
    tests: TestOptions = TestOptions()
    web: WebOptions = WebOptions()
    format: Annotated[int, HARMLESS] = Field(default=FORMAT, ge=1, le=FORMAT)
