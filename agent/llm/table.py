"""The providers. A new one that speaks a known protocol is a row here."""

from dataclasses import dataclass
from typing import Literal

from empryo.genome.errors import BadInput


@dataclass(frozen=True)
class Provider:
    name: str
    protocol: Literal["anthropic", "ollama"]
    key_variable: str | None = None
    default_model: str | None = None
    """`None` where the provider is asked what it has installed."""
    price_list: str | None = None
    """Its id in genai-prices."""


PROVIDERS = {
    row.name: row
    for row in (
        Provider("anthropic", "anthropic", "ANTHROPIC_API_KEY", "claude-sonnet-5-5", "anthropic"),
        Provider("ollama", "ollama"),
    )
}


def provider_named(name: str) -> Provider:
    if name not in PROVIDERS:
        # The name is not quoted: with the arguments of --set-key swapped, it is a key.
        raise BadInput("unknown_provider", f"Unknown provider. Use {' or '.join(PROVIDERS)}.")
    return PROVIDERS[name]
