"""The `empryo` command."""

from empryo.agent.surfaces.cli.app import main

__all__ = ["main"]
