"""Follow the rename of a view's parameter, which a URL supplies by name.

@app.get("/boats/{number}")    ->    @app.get("/boats/{hull}")
def show(number: int): ...           def show(hull: int): ...
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from empryo.genome.base.source import Source, decode, encode
from empryo.genome.edit.rename.frameworks.renaming import Renaming
from empryo.genome.edit.transaction import Transaction
from empryo.genome.extract.facts import Symbol
from empryo.genome.languages import language_of
from empryo.genome.query.by_name import outside_uses
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import ancestors

_INJECTED = re.compile(
    rb"\b(Depends|Security)\(|\balias\s*=|\b(Request|Response|BackgroundTasks|WebSocket)\b"
)
_ROUTING = re.compile(rb"(\w+\.)*(path|re_path|add_api_route|add_url_rule)")
_Call = tuple[Source, Node]


def follow_parameter(transaction: Transaction, view: Symbol, old: str, new: str) -> bool:
    """Rename a path parameter in its routes and where they are reversed, or ask about another.

    Return whether any text has changed.
    """
    if old == new or not view.path.endswith(".py"):
        return False
    renaming = Renaming(transaction, view, [view[:2]], new, ())
    source = renaming.genome.snapshot.source(view.path)
    parameters = _parameters(source, view)
    calls = list(_calls_around(renaming, view))
    routes = [(file, call.byte_range) for file, call in calls if _ROUTING.fullmatch(_callee(call))]
    if any(use.role == "route" for use in outside_uses(renaming.genome, view)):
        routes.append((source, (view.start, view.name_starts[0])))
    is_dependency = any(_callee(call).endswith((b"Depends", b"Security")) for _, call in calls)
    if old not in parameters or not (routes or is_dependency):
        return False
    placeholder = re.compile(encode(rf"""(?:\{{["']?|<(?:\w+(?:\(.*?\))?:)?)({old})(?=[:}}>"'])"""))
    found = [(file, m) for file, span in routes for m in placeholder.finditer(file.data, *span)]
    if found and view.kind != "method":
        for file, match in found:
            renaming.edit(file.path, *match.span(1), new)
        _follow_reversals(renaming, view, old)
        _confirm_dependencies(renaming, old)
    elif _is_supplied(renaming, old, parameters):
        line = source.line_of(parameters[old].start_byte)
        reason = f"Requests supply {old} by name, and would have to say {new}."
        transaction.decisions.confirm(view.path, line, reason)
        keys = rf"""(?:[?&]|\b(?:params|data|files|kwargs)=\{{[^{{}}]*?["'])({old})[="']"""
        for file, match in (*renaming.search(r"test.*\.py$", keys), *found):
            renaming.offer(file, match.span(1), new, f"This may supply the parameter {old}.")
    for path, edits in renaming.edits.items():
        transaction.splice(transaction.snapshot.source(path), edits)
    return bool(renaming.edits)


def _parameters(source: Source, function: Symbol) -> dict[str, Node]:
    start = function.name_starts[-1]
    definition = parse(source).node_at(start, start + 1).parent
    listed = definition.child_by_field_name("parameters") if definition else None
    nodes = listed.named_children if listed else []
    return {re.split(r"\W", decode(node.text or b""))[0]: node for node in nodes}


def _callee(call: Node) -> bytes:
    return call.children[0].text or b""


def _calls_around(renaming: Renaming, view: Symbol) -> Iterator[_Call]:
    """Yield the calls that are given a view, or the class of a view's method."""
    is_handler = view.kind == "method" and view.name in ("get", "post", "put", "patch", "delete")
    for path, site in renaming.genome.sites(
        view.path, view.parent if is_handler else view.qualified
    ):
        if site[3] == "value" and path.endswith(".py"):
            source = renaming.genome.snapshot.source(path)
            around = ancestors(parse(source).node_at(site[0], site[1]))
            calls = [node for node in around if node.type == "call"]
            last = next((at for at, c in enumerate(calls) if _ROUTING.fullmatch(_callee(c))), 0)
            yield from ((source, call) for call in calls[last : last + 1])


def _follow_reversals(renaming: Renaming, view: Symbol, old: str) -> None:
    """Rename the keyword in each `url_for`, `reverse` or `{% url %}` that names the route."""
    keyword = re.compile(encode(rf"""(?<![\w.])({old})(?=\s*=(?!=)|["']\s*:)"""))
    for path, (start, end, _, kind, _, _) in renaming.genome.sites(*view[:2]):
        source = renaming.genome.snapshot.source(path)
        if kind != "string" or source.data[end : end + 1] not in b"\"'":
            continue
        if language_of(path):
            around = ancestors(parse(source).node_at(start, end))
            stop = next((node.end_byte for node in around if node.type == "call"), end)
        else:
            closing = re.compile(rb"[%}]\}").search(source.data, end)
            stop = closing.start() if closing else end
        if match := keyword.search(source.data, end, stop):
            renaming.edit(path, *match.span(1), renaming.new)


def _confirm_dependencies(renaming: Renaming, old: str) -> None:
    """Ask about each function of a route's header that takes the same path parameter."""
    genome, view = renaming.genome, renaming.symbol
    pending = [view]
    for user in pending:
        stop = user.header[1] if user.kind == "function" else user.end
        used = renaming.named_in(user.path, user.start, stop)
        pending += [s for s in used if s.kind in ("function", "variable") and s not in pending]
    for function in (each for each in pending[1:] if each.kind == "function"):
        if old in _parameters(genome.snapshot.source(function.path), function):
            reason = f"{function.name} takes {old} from the same path, and must be renamed too."
            renaming.confirm(function, reason)


def _is_supplied(renaming: Renaming, old: str, parameters: dict[str, Node]) -> bool:
    """Return whether a request gives a parameter by name: it is not injected, nor a whole body."""
    view, models = renaming.symbol, renaming.models

    def types(parameter: Node) -> list[Symbol]:
        return renaming.named_in(view.path, *parameter.byte_range)

    def is_injected(parameter: Node) -> bool:
        aliases = (renaming.code_of(each) for each in types(parameter) if each.kind != "class")
        return any(map(_INJECTED.search, (parameter.text or b"", *aliases)))

    def is_body(parameter: Node) -> bool:
        classes = (("instance", *each[:2]) for each in types(parameter) if each.kind == "class")
        return any(models.derives(each, r"pydantic.*|sqlmodel.*") for each in classes)

    own = parameters[old]
    is_request = own.type == "identifier" and old in list(parameters)[: 1 + (view.kind == "method")]
    if (is_request and old in ("self", "request", "req")) or is_injected(own):
        return False
    bodies = [each for each in parameters.values() if is_body(each) and not is_injected(each)]
    return bodies != [own] or b"embed" in (own.text or b"")
