"""Ask before a file leaves the place, or the name, by which something finds it."""

import posixpath
import re
from collections.abc import Iterator

from empryo.genome.base.source import encode
from empryo.genome.edit.imports.specifiers import module_name
from empryo.genome.edit.move.by_name import Edits
from empryo.genome.edit.rename.auto_imports import why_found_by_place
from empryo.genome.edit.rename.occurrences import files_matching
from empryo.genome.edit.transaction import Transaction
from empryo.genome.index.genome import Genome
from empryo.genome.query.by_name import outside_uses
from empryo.genome.resolve.modules.base import ancestors

_BY_NAME = {
    r"(^|/)templatetags/[^_][^/]*\.py$": "Templates load it by its name",
    r"(^|/)management/commands/[^_][^/]*\.py$": "Django makes a command of its name",
    r"(^|/)migrations/\d[^/]*\.py$": "Django records a migration under its name",
    r"(^|/)__main__\.py$": "Python runs it for its package",
    r"(^|/)conftest\.py$": "pytest applies it to the tests of its folder",
}
_OF_AN_APP = re.compile(r"(^|/)(models|admin|apps|tasks)\.py$")
_TEST_FILE = re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$")
_LISTS_MODULES = re.compile(rb"\b(iter_modules|walk_packages)\(.*")
_IMPORTS_BY_NAME = re.compile(rb"import_module\(|__import__\(|import_string\(")


def confirm_place(transaction: Transaction, before: Genome, path: str, to: str) -> None:
    """Ask about a single file that a tool or a computed import would no longer find."""
    for place, line, reason in _finders(before, path, to):
        transaction.decisions.confirm(place, line, f"{reason}, and would not find {to}.")


def _finders(genome: Genome, path: str, to: str) -> Iterator[tuple[str, int, str]]:
    if reason := why_found_by_place(genome, path, to):
        yield path, 1, reason
    is_renamed = posixpath.basename(path) != posixpath.basename(to)
    for pattern, reason in _BY_NAME.items():
        is_shared = pattern.startswith(("(^|/)templatetags", "(^|/)management"))
        stays = not is_renamed and re.search(pattern, to) and (is_shared or _is_above(to, path))
        if re.search(pattern, path) and not stays:
            yield path, 1, reason
    is_django = any(name.startswith("django") for name in genome.imports(path))
    is_package = to == path.removesuffix(".py") + "/__init__.py"
    if is_django and _OF_AN_APP.search(path) and not is_package:
        yield path, 1, "Django or a library looks for this file in each app"
    package = encode(posixpath.basename(posixpath.dirname(path)))
    leaves = posixpath.dirname(path) != posixpath.dirname(to)
    for source in files_matching(genome, _LISTS_MODULES) if package and leaves else ():
        is_inside = posixpath.dirname(source.path) == posixpath.dirname(path)
        for call in _LISTS_MODULES.finditer(source.data) if genome.facts(source.path) else ():
            if package in call[0] or is_inside:
                yield source.path, source.line_of(call.start()), "This lists a package's modules"
    roles = {use.role for symbol in genome.symbols(path) for use in outside_uses(genome, symbol)}
    if "test" in roles and _TEST_FILE.search(path):
        if not _TEST_FILE.search(to):
            yield path, 1, "The test runner collects it by its name"
        for conftest in (f"{folder}conftest.py" for folder in ancestors(path)):
            if genome.facts(conftest) and not _is_above(conftest, to):
                yield path, 1, f"{conftest} serves the tests of its folder"


def _is_above(conftest: str, path: str) -> bool:
    return conftest.endswith("conftest.py") and path.startswith(conftest[: -len("conftest.py")])


def follow_computed_imports(
    transaction: Transaction, before: Genome, edits: Edits, path: str, to: str
) -> None:
    """Ask about the imports that build a module's name from its package's, as `f"kit.{name}"`.

    Where the module keeps its package, the strings that may be its last name can follow.
    """
    package, _, stem = module_name(before, path).rpartition(".")
    new_package, _, new_stem = module_name(transaction.genome, to).rpartition(".")
    built = re.compile(rb"""["']%b(\.(\{|%%s|["'] *\+)|["']\))""" % re.escape(encode(package)))
    relative = re.compile(rb"""__(name|package)__(\}\.\{| *\+|\))""")
    last = re.compile(rb"""(?<=["'])\.?(%b)(?=["'])""" % re.escape(encode(stem)))
    for source in files_matching(before, _IMPORTS_BY_NAME) if package else ():
        is_inside = posixpath.dirname(source.path) == posixpath.dirname(path)
        for call in _IMPORTS_BY_NAME.finditer(source.data) if before.facts(source.path) else ():
            line = source.line_of(call.start())
            text = source.line(line)
            if not (built.search(text) or (is_inside and relative.search(text))):
                continue
            names = list(last.finditer(source.data))
            is_computed = not re.match(rb"""\s*["'][\w.]+["']\s*[,)]""", source.data[call.end() :])
            if (names or is_computed) and not (names and package == new_package):
                reason = f"This may import {package}.{stem} by a computed name, and stays as it is."
                transaction.decisions.confirm(source.path, line, reason)
            for name in names if package == new_package else ():
                reason = f"This may be the last name of the module {package}.{stem}."
                if transaction.decisions.includes(
                    source.path, source.line_of(name.start()), reason
                ):
                    edits[source.path].append((*name.span(1), encode(new_stem)))
