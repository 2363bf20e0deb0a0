"""Hide text from a grammar without moving the rest."""

import re
from itertools import accumulate

_MAX_BRACES = 200
_SPACES = bytes(byte if byte in b"\r\n" else ord(" ") for byte in range(256))

_COMMENT_OR_SCRIPT = re.compile(
    rb"""<!--.*?(?:-->|\Z)
    |<script(?P<attributes>\s(?:"[^"]*"|'[^']*'|[^<>"'])*+)?(?<!/)>(?P<code>.*?)(?:</script\s*>|\Z)""",
    re.DOTALL | re.VERBOSE,
)
_HOLDS_DATA = re.compile(rb"""\stype\s*=\s*+["']?+(?!module|\w+/(java|type)script)""")
_DEEP_LINE = re.compile(rb"^([-+*>?:.)\d \t]{100})(.+)", re.MULTILINE)


def blank(data: bytes) -> bytes:
    return data.translate(_SPACES)


def shallow(data: bytes) -> bytes:
    """Without what is nested very deeply, on which the YAML and Markdown grammars crash."""
    return _DEEP_LINE.sub(lambda found: found[1] + blank(found[2]), data)


def nests_too_deeply(data: bytes) -> bool:
    """By its braces. Perl's grammar crashes on strings within strings that go deep enough."""
    steps = (1 if brace == b"{" else -1 for brace in re.findall(rb"[{}]", data))
    return max(accumulate(steps), default=0) > _MAX_BRACES


def scripts_only(data: bytes) -> bytes:
    """A component's code, without its markup and styles."""
    masked = bytearray(blank(data))
    for found in _COMMENT_OR_SCRIPT.finditer(data):
        if found["code"] and not _HOLDS_DATA.search(found["attributes"] or b""):
            masked[found.start("code") : found.end("code")] = found["code"]
    return bytes(masked)
