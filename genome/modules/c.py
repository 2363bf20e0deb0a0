"""Includes. The search path is the build's secret, so a header is found by how its path ends."""

from empryo.genome.modules.base import BaseModules

_STANDARD = """assert ctype errno fcntl float inttypes limits locale math memory poll pthread signal
    stdarg stdbool stddef stdint stdio stdlib string strings time unistd wchar windows"""
_STANDARD_HEADERS = frozenset(f"{name}.h" for name in _STANDARD.split())


class Modules(BaseModules):
    def locate(self, importer: str, specifier: str) -> str:
        found = self.file(importer, specifier) if "." in specifier else ""
        is_beside = found.rpartition("/")[0] == importer.rpartition("/")[0]
        return "" if specifier in _STANDARD_HEADERS and not is_beside else found
