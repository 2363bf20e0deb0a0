"""The cases in `edits/`. Each runs on its files in every way that people save them.

=== title            `example: NAME` makes it that operation's entry in the reference
--- path             a file before
--- ops              the batch, an operation per line
--- > path           a file after; one that is not listed must stay as it was
--- deleted          paths that are gone after, one per line
--- error            in place of files after: the code, and on a second line part of the message
--- undecided        in place of files after: the undecided places, as `path:line`, one per line
--- servers          empty: run with the real language servers, on the clean files only
--- also             of `tsx js vue svelte astro`: run a copy with each `.ts` file made one of these
"""

import json
import re
from dataclasses import dataclass

from empryo.genome.languages import language_of
from tests.genome.cases import load

_COMPONENTS = ("vue", "svelte")


@dataclass
class Case:
    title: str
    files: dict
    ops: list
    after: dict
    error: str
    message: str
    undecided: list
    needs_servers: bool
    is_copy: bool

    def __str__(self):
        return self.title

    def is_resaved(self, path, way):
        """Whether a file after is saved as those before were.

        A moved one is. A new one is not, but takes the line endings of a symbol that moves there.
        """
        places = [op["to"] for op in self.ops if op["op"] == "move_file"]
        moved = (f"{place}/" for to in places for place in (to, to.removesuffix(".rs")))
        is_host = any(op["op"] == "move" and op["path"] == path for op in self.ops)
        return (
            path in self.files or f"{path}/".startswith(tuple(moved)) or (is_host and way == "crlf")
        )

    def proves(self):
        """Pairs of an operation and a language in which this case shows it working."""
        changed = {language.name for path in self.after if (language := language_of(path))}
        for op in self.ops if self.after else ():
            named = language_of(op.get("path") or re.sub(r":.*|^[^:]*$", "", op.get("target", "")))
            if len(languages := {named.name} if named else changed) == 1:
                yield op["op"], *languages


def _case(title, sections, *, is_copy=False):
    error, _, message = sections.get("error", "").strip().partition("\n")
    return Case(
        title,
        files={name: text for name, text in sections.items() if re.match(r"[^>]*\.", name)},
        ops=[json.loads(line) for line in sections["ops"].splitlines()],
        after={name[2:]: text for name, text in sections.items() if name.startswith("> ")}
        | dict.fromkeys(sections.get("deleted", "").splitlines()),
        error=error,
        message=message,
        undecided=sections.get("undecided", "").splitlines(),
        needs_servers="servers" in sections,
        is_copy=is_copy,
    )


def _copy(sections, suffix):
    def renamed(text):
        return re.sub(r"\.ts\b", f".{suffix}", text)

    def content(name, text):
        if name.endswith(".ts") and suffix == "astro":
            return f"---\n{text}---\n"
        is_component = name.endswith(".ts") and suffix in _COMPONENTS
        return f'<script lang="ts">\n{text}</script>\n' if is_component else text

    return {renamed(name): content(name, renamed(text)) for name, text in sections.items()}


def _cases():
    for each in load("edits"):
        (sections,) = each.values
        yield _case(each.id, sections)
        for suffix in sections.get("also", "").split():
            yield _case(f"{each.id} (as {suffix})", _copy(sections, suffix), is_copy=True)


CASES = list(_cases())
