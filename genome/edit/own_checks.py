"""What the genome can tell by itself, for files that no checker sees."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from empryo.genome.data_files import syntax_error
from empryo.genome.edit.changeset import ChangeSet
from empryo.genome.edit.checker import Diagnostic
from empryo.genome.edit.outcome import Mention
from empryo.genome.graph import Genome
from empryo.genome.languages import language_of
from empryo.genome.resolve.evaluate import MISSING, Evaluator
from empryo.genome.source import Source
from empryo.genome.syntax import Syntax


def new_syntax_errors(changes: ChangeSet, paths: Collection[str]) -> Iterator[Diagnostic]:
    """Grammars reject some valid code, so only a rise in their errors counts."""
    for path, change in changes.files.items():
        language = language_of(path)
        if language and path in paths and change.after is not None:
            old, now = (
                Syntax(Source(path, data or b""), language)
                for data in (change.before, change.after)
            )
            known = Counter(map(old.text, old.errors()))
            errors = now.errors()
            if len(errors) > known.total():
                fresh = next((node for node in errors if now.text(node) not in known), errors[-1])
                line = now.source.line_of(fresh.start_byte)
                yield Diagnostic(path, line, "This does not parse.", "syntax", "tree-sitter")


def broken_data_files(changes: ChangeSet) -> Iterator[Diagnostic]:
    """A checker given settings that do not parse carries on with its defaults, and says nothing."""
    for path, change in changes.files.items():
        found = syntax_error(path, change.after) if change.after else None
        if found and not (change.before and syntax_error(path, change.before)):
            yield Diagnostic(path, found[0], f"This does not parse: {found[1]}", "syntax", "genome")


def lost_definitions(
    before: Genome, after: Genome, changes: ChangeSet, paths: Collection[str]
) -> Iterator[Diagnostic]:
    """Uses of symbols and files that the change takes away."""
    gone = {
        symbol.name
        for path in changes.files
        for symbol in before.symbols(path)
        if not after.named(path, symbol.qualified)
    }
    was, now = Evaluator(before), Evaluator(after)
    for path in sorted(paths):
        facts = after.facts(path)
        if facts is None:
            continue
        source = after.snapshot.source(path)
        old_imports = before.imports(path) if before.facts(path) else {}
        for specifier, module in after.imports(path).items():
            if not module and old_imports.get(specifier):
                line = source.line_of(max(source.data.find(specifier.encode()), 0))
                message = f"{old_imports[specifier]} is gone, but it is still imported here."
                yield Diagnostic(path, line, message, "missing-module", "genome")
        for term, uses in facts.uses()[0].items() if gone else ():
            if term[0] in ("name", "member", "within") and term[-1] in gone:
                was_missing = before.facts(path) and was.evaluate(path, term) == (MISSING,)
                if now.evaluate(path, term) == (MISSING,) and not was_missing:
                    message = f"{term[-1]} is gone, but it is still used here."
                    for start, _, _ in uses:
                        yield Diagnostic(
                            path, source.line_of(start), message, "missing-symbol", "genome"
                        )


def doubtful_uses(mentions: Iterable[Mention]) -> Iterator[Diagnostic]:
    for each in mentions:
        if each.kind == "doubtful":
            message = f".{each.name} was left as it is: its receiver's type is unknown. Check it."
            yield Diagnostic(each.path, each.line, message, "doubtful-use", "genome", "warning")
