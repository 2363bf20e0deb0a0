"""Parses the output of check commands. A parser raises `ValueError` at what it cannot read."""

import json
import re
from collections.abc import Callable, Iterator, Mapping

from empryo.lsp_clients.processes.runner import RunResult
from empryo.lsp_clients.protocol.raw_diagnostic import ERROR, HINT, WARNING, RawDiagnostic

_Parsed = Iterator[tuple[list[str], RawDiagnostic]]
"""Each diagnostic, after the files that it may belong to, the best first."""

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_LINE = re.compile(
    r"""(?: (?P<level>ERROR|WARN|INFO) \s+ )?
        (?P<path>(?:[A-Z]:(?=[\\/]))?[^\s:][^:]*?)
        (?: :(?P<line>\d+)(?:[:-]\d+)*: | \((?P<at>\d+),\d+\): ) \s*
        (?: (?:fatal\ )? (?P<severity>error|warning|note|info|hint|help)
            (?: \[(?P<code>[^\]]+)\] | \ (?P<number>[A-Z]+\d+) )? :? \s+ )?
        (?P<message>\S.*?) (?: \s+\[(?P<rule>[\w=/+-]+)\] )? \s*""",
    re.VERBOSE | re.IGNORECASE,
)
_JAVAC = re.compile(r"(?m)^(.+\.java):(\d+): error: (.*)\n(?:.*\n\s*\^\n)?((?: +.*\n)*)")
_SEVERITIES = {"error": ERROR, "warning": WARNING, "warn": WARNING}


def _lines(output: RunResult) -> _Parsed:
    """Parse `path:line[:column]: [severity:] message [code]`, or `path(line,column): ...`."""
    for text in _COLOUR.sub("", f"{output.stdout}\n{output.stderr}").split("\n"):
        if match := _LINE.fullmatch(text.strip()[:10_000]):
            line = max(int(match["line"] or match["at"]) - 1, 0)
            level = match["severity"] or match["level"] or ("error" if output.status else "warning")
            severity = _SEVERITIES.get(level.lower(), HINT)
            code = match["code"] or match["number"] or match["rule"] or ""
            yield [match["path"]], RawDiagnostic(line, line, severity, code, match["message"])


def _cargo(output: RunResult) -> _Parsed:
    records = [json.loads(line) for line in output.stdout.split("\n") if line.startswith("{")]
    # The same message comes once for each target that compiles the file.
    messages = {
        record["message"]["rendered"]: (record["message"], record["target"]["src_path"])
        for record in records
        if record["reason"] == "compiler-message"
    }
    for message, crate in messages.values():
        is_summary = message["message"].startswith("aborting due to")
        if message["level"].startswith("error") and not (message["spans"] or is_summary):
            yield [crate, "Cargo.toml"], RawDiagnostic(0, 0, ERROR, "unplaced", message["message"])
        for span in [span for span in message["spans"] if span["is_primary"]][:1]:
            severity = ERROR if message["level"].startswith("error") else WARNING
            text = ": ".join(filter(None, (message["message"], span["label"])))
            # An error inside a macro belongs where the macro was used.
            while span["expansion"]:
                span = span["expansion"]["span"]
            line, code = span["line_start"] - 1, (message["code"] or {}).get("code", "")
            yield [span["file_name"], crate], RawDiagnostic(line, line, severity, code, text)


def _javac(output: RunResult) -> _Parsed:
    """Parse each error with its details, which follow the quoted line and its caret."""
    for path, number, message, details in _JAVAC.findall(output.stderr.replace("\r\n", "\n")):
        lines = (" ".join(line.split()) for line in details.splitlines())
        text, line = "; ".join([message, *filter(None, lines)]), int(number) - 1
        yield [path], RawDiagnostic(line, line, ERROR, "", text)


def _eslint(output: RunResult) -> _Parsed:
    # A configuration may print lines of its own around the report.
    reports = re.findall(r"(?m)^\[(?:\{.*\})?\](?=\r?$)", output.stdout)
    for file in json.loads(reports[-1] if reports else output.stdout):
        for item in file["messages"]:
            if "line" in item:  # The others say that the file is ignored.
                line, severity = item["line"] - 1, ERROR if item["severity"] == 2 else WARNING
                problem = RawDiagnostic(line, line, severity, item["ruleId"] or "", item["message"])
                yield [file["filePath"]], problem


PARSERS: Mapping[str, Callable[[RunResult], _Parsed]] = {
    "lines": _lines,
    "mypy": _lines,
    "javac": _javac,
    "cargo": _cargo,
    "eslint": _eslint,
}
