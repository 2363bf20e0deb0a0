"""Which source files are left out of the genome."""

MAX_FILE_BYTES = 2_000_000
TOO_LARGE = f"larger than {MAX_FILE_BYTES // 1_000_000} MB"
MINIFIED = "minified"

_MINIFIED_BYTES = 20_000
_MINIFIED_LINE = 1_000


def skip_reason(data: bytes) -> str:
    if len(data) > MAX_FILE_BYTES:
        return TOO_LARGE
    if b"\0" in data[:8000]:
        return "binary, or UTF-16: save it as UTF-8"
    if len(data) > _MINIFIED_BYTES:
        lines = max(data.count(b"\n"), data.count(b"\r")) + 1
        return MINIFIED if len(data) / lines > _MINIFIED_LINE else ""
    return ""
