"""Define the operations on text and on whole files."""

import re
from codecs import BOM_UTF8

from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import LINE_END, Source
from empryo.genome.edit.operation import Operation
from empryo.genome.edit.ops.base import expected, not_a_link
from empryo.genome.edit.text.indentation import with_line_ends
from empryo.genome.edit.transaction import Transaction, encoded_for
from empryo.genome.query.targets import as_file, locate, shown_start


class ReplaceText(Operation):
    """Replace text that occurs exactly once in a file (`path`) or in a symbol (`target`)."""

    op = "replace_text"
    is_verbatim = True
    path: str | None = None
    target: str | None = None
    old: str
    new: str
    expect: str | None = None

    def apply(self, transaction: Transaction) -> None:
        source, start, end = self._range(transaction)
        where = self.target or source.path
        if not self.old:
            raise BadInput("bad_batch", "`old` is empty. Give the text to replace.")
        lines = LINE_END.split(encoded_for(Source("", b""), self.old))
        old = rb"(?:\r\n|(?<!\r)\n|\r(?!\n))".join(map(re.escape, lines))
        matches = list(re.compile(b"(?=(%s))" % old).finditer(source.data, start, end))
        if not matches:
            raise BadInput(
                "text_not_found",
                f"`old` does not occur in {where}. Read it again and copy the text exactly.",
            )
        if len(matches) > 1:
            at = ", ".join(str(source.line_of(match.start())) for match in matches[:10])
            raise BadInput(
                "text_not_unique",
                f"`old` occurs {len(matches)} times in {where} (lines {at}). Add text around it.",
            )
        new = with_line_ends(encoded_for(source, self.new), source)
        transaction.splice(source, [(*matches[0].span(1), new)])

    def _range(self, transaction: Transaction) -> tuple[Source, int, int]:
        if (self.path is None) == (self.target is None):
            raise BadInput("bad_batch", "replace_text takes `path` or `target`. Give one of them.")
        path = self.path if self.target is None else as_file(transaction.outlined, self.target)
        if path is None:
            symbol = expected(
                transaction, locate(transaction.outlined, self.target or ""), self.expect
            )
            source = transaction.snapshot.source(symbol.path)
            return source, shown_start(source, symbol.start), symbol.end
        if self.expect is not None:
            raise BadInput("bad_batch", "`expect` guards a symbol. Give one as `target`.")
        source = transaction.snapshot.source(transaction.snapshot.project.relative(path))
        return source, 0, len(source.data)


class WriteFile(Operation):
    """Create or overwrite a file. An overwritten one keeps its line endings and byte order mark."""

    op = "write_file"
    is_verbatim = True
    path: str
    content: str

    def apply(self, transaction: Transaction) -> None:
        snapshot = transaction.snapshot
        path = snapshot.project.relative(self.path)
        present = snapshot.read(path)
        if present is None:
            transaction.require_room(self.path)
        source = Source(path, present or b"")
        data = encoded_for(Source(path, b""), self.content)
        if b"\r" not in data:
            data = with_line_ends(data, source)
        if source.data.startswith(BOM_UTF8):
            data = BOM_UTF8 + data.removeprefix(BOM_UTF8)
        transaction.put(path, data)


class DeleteFile(Operation):
    """Delete a file."""

    op = "delete_file"
    path: str

    def apply(self, transaction: Transaction) -> None:
        path = not_a_link(transaction.snapshot.project, self.path, "Delete")
        transaction.put(transaction.snapshot.source(path).path, None)
