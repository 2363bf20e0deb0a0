"""The Python statement that an error is on, and the comments and guards that say it is expected."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from tree_sitter import Node

from empryo.genome.base.source import decode
from empryo.genome.gate.changed_lines import code_start
from empryo.genome.gate.soft.kinds import IGNORE_CODES, Kind
from empryo.genome.syntax.tree import ParsedFile

_TYPE_IGNORE = re.compile(r"#\s*(?:type|pyright|pyrefly|pytype):\s*ignore\b(?:\s*\[([^\]]*)\])?")
_PYLINT_IGNORE = re.compile(r"#\s*pylint:\s*disable=([\w, -]+)")
_NOQA = re.compile(r"(?i)#\s*noqa\b(?::([\w, ]+))?")
_RULES_OFF = re.compile(
    r"#\s*mypy:.*\bdisable[-_]error[-_]code\s*=(.*)|#\s*pyright:.*?\b(report\w+)\s*=\s*false"
    r"|#\s*(?:ruff|flake8):\s*noqa:([\w, ]+)"
)
_EXEMPT = re.compile(r"#\s*mypy:.*\bignore[-_]errors(?!\s*=\s*False)")
_ABOUT_FIT = r"(^|,)\s*(?!no-any-|no-untyped-|unused-ignore)\w"
"""Matches the codes of a comment, unless they only excuse missing types."""
_RAISED: Mapping[Kind, str] = {
    "name": "NameError",
    "module": "ImportError|ModuleNotFoundError|Exception",
    "member": "ImportError|AttributeError",
    "attribute": "AttributeError",
}
_EXPECTS_FAILURE = re.compile(r"(?i)raises\w*\(|xfail|expectedFailure")
_FALLBACK = re.compile("Import|ModuleNotFound|NameError|AttributeError")
_ENVIRONMENT = re.compile(
    r"(?i)version|platform|\bos\.name|implementation|TYPE_CHECKING|find_spec|hasattr"
    r"|(?<![a-z])(py_?\d+|pypy|jython|win(32|dows)?|cygwin|darwin|mac(os)?|linux|posix)(?![a-z])"
)


class Statement:
    """The simple statement, or the header of a block, at one line of a file."""

    def __init__(self, syntax: ParsedFile, line: int) -> None:
        self._syntax, self._line = syntax, line
        self.path = syntax.source.path
        start = code_start(syntax.source, line)
        self._ancestors: list[Node] = []
        node = syntax.root.descendant_for_byte_range(start, start + 1)
        while node:
            self._ancestors.append(node)
            node = node.parent
        self._functions = [node for node in self._ancestors if node.type == "function_definition"]

    @cached_property
    def lines(self) -> range:
        line = self._line
        for node in self._ancestors:
            is_statement = node.parent and node.parent.type in ("block", "module")
            if is_statement or node.type.endswith(("_definition", "_clause", "decorator")):
                if node.type in ("for_in_clause", "if_clause", "with_clause"):
                    continue
                block = next((child for child in node.children if child.type == "block"), None)
                last = block and block.prev_sibling
                end = last.start_byte if last else node.end_byte - 1
                first, final = map(self._syntax.source.line_of, (node.start_byte, end))
                return range(min(first, line), max(final, line) + 1)
        return range(line, line + 1)

    @cached_property
    def text(self) -> str:
        return decode(b" ".join(map(self._syntax.source.line, self.lines))).strip()

    @cached_property
    def called(self) -> set[str]:
        """The last names of what it calls, which a decorator does without brackets."""
        return set(re.findall(r"(\w+)(?:\[[^()]*\])?\(", self.text)).union(
            re.findall(r"^@(?:\w+\.)*(\w+)", self.text)
        )

    @property
    def imported_module(self) -> str:
        return "".join(re.findall(r"^from (\S+) import", self.text))

    @property
    def enclosing_class(self) -> str:
        classes = (node for node in self._ancestors if node.type == "class_definition")
        name = next((node.child_by_field_name("name") for node in classes), None)
        return self._syntax.text(name) if name else ""

    @property
    def function_line(self) -> int:
        """The first line of the innermost function around it, or else its own."""
        return self._functions[0].start_point.row + 1 if self._functions else self._line

    @property
    def function_text(self) -> str:
        """The text of the outermost function around it, or else of the whole file."""
        return self._syntax.text(self._functions[-1] if self._functions else self._syntax.root)

    @property
    def is_annotated(self) -> bool:
        """Whether the innermost function around it, if there is one, has an annotation."""
        for function in self._functions[:1]:
            parameters = function.child_by_field_name("parameters")
            children = parameters.children if parameters else ()
            is_typed = any(child.type.startswith("typed_") for child in children)
            return is_typed or bool(function.child_by_field_name("return_type"))
        return True

    @property
    def is_in_branch(self) -> bool:
        return any(node.type in ("if_statement", "except_clause") for node in self._ancestors)

    @property
    def is_conditional(self) -> bool:
        """Whether it runs only in some versions or platforms, or as a fallback."""
        for node in self._ancestors:
            headers = [header for header in self._decorators(node) if "skip" in header]
            if node.type == "if_statement":
                clauses = (child for child in node.children if child.type == "elif_clause")
                headers = [self._header(part) for part in (node, *clauses)]
            elif node.type == "except_clause" and _FALLBACK.search(self._header(node)):
                return True
            if any(map(_ENVIRONMENT.search, headers)):
                return True
        return False

    @property
    def is_in_exempt_file(self) -> bool:
        """Whether a comment takes the whole file out of mypy's check."""
        return any(map(_EXEMPT.match, map(self._syntax.text, self._syntax.comments.values())))

    def ignores(self, kind: Kind) -> bool:
        """Return whether a comment for another checker or linter switches this kind of error off.

        Checkers disagree on the line and the code of an opinion, so nearly any comment on the
        statement covers it. What is certain to fail needs one with a matching code, or with none.
        """
        syntax, wanted = self._syntax, IGNORE_CODES.get(kind, _ABOUT_FIT)
        for start, comment in syntax.comments.items():
            text, found = syntax.text(comment), None
            if syntax.source.line_of(start) in self.lines:
                found = _TYPE_IGNORE.search(text)
                if kind in IGNORE_CODES:
                    found = found or _PYLINT_IGNORE.search(text)
                if kind == "name":  # The linters that read `noqa` look at no other file.
                    found = found or _NOQA.search(text)
            elif kind in IGNORE_CODES:
                found = _RULES_OFF.match(text)
            if found:
                codes = "".join(filter(None, found.groups()))
                if not codes or re.search(wanted, codes):
                    return True
        return False

    def catches(self, kind: Kind) -> bool:
        """Return whether a `try`, a `with` or a test expects it to fail in this way."""
        raised = _RAISED.get(kind, "TypeError")

        def expects(text: str) -> bool:
            # A test of one failure still needs the names that it uses.
            is_named = kind not in ("name", "module", "member") or re.search(raised, text)
            is_suppressed = "suppress(" in text and re.search(raised, text)
            return bool(is_suppressed or (_EXPECTS_FAILURE.search(text) and is_named))

        decorators = (text for node in self._ancestors for text in self._decorators(node))
        is_inline = "lambda" in self.text or self.text.startswith("with ")
        if any(map(expects, decorators)) or (is_inline and expects(self.text)):
            return True
        for node in self._ancestors:
            if node.type == "function_definition":
                break
            if node.type != "block" or not (parent := node.parent):
                continue
            if parent.type == "with_statement" and expects(self._header(parent)):
                return True
            handlers = (child for child in parent.children if child.type == "except_clause")
            for handler in map(self._header, handlers):
                if re.search(raised, handler) or (kind == "module" and handler == "except:"):
                    return True
        return False

    def _decorators(self, node: Node) -> Iterator[str]:
        children = node.children if node.type == "decorated_definition" else ()
        return (self._syntax.text(child) for child in children if child.type == "decorator")

    def _header(self, node: Node) -> str:
        texts = []
        for part in (child for child in node.children if not child.is_extra):
            if part.type == "block":
                break
            texts.append(self._syntax.text(part))
        return "".join(texts)
