"""Follow a Rust module to its new file: its `mod` declaration, and the paths that lead to it.

mod cart;                 ->    mod basket;
use crate::cart::total;         use crate::basket::total;
"""

import posixpath
import re
from collections.abc import Iterator, Mapping

from tree_sitter import Node

from empryo.genome.base.errors import BadInput
from empryo.genome.base.source import decode, encode
from empryo.genome.edit.identifiers import name_clash
from empryo.genome.edit.imports.simple import SimpleImports
from empryo.genome.edit.move.compiled.rust_paths import Crates, Module, ModuleMove, is_inside
from empryo.genome.edit.move.compiled.shared import kept_sorted, opened, out_of_reach, used_symbols
from empryo.genome.edit.text.statement_list import at_top, line_after, removal, start_with_docs
from empryo.genome.edit.transaction import Transaction
from empryo.genome.files.snapshot import Snapshot
from empryo.genome.index.genome import Genome
from empryo.genome.languages import family_of
from empryo.genome.resolve.modules.base import folder_of, join
from empryo.genome.syntax.cache import parse
from empryo.genome.syntax.nodes import TextEdit, ancestors, child

_INCLUDES = re.compile(rb"""\binclude(?:_str|_bytes)?!\s*\(\s*"([^"/][^"]*)\"""")


def companions(snapshot: Snapshot, path: str, to: str) -> dict[str, str]:
    """Return the other files that make up a moved module: `a.rs` and `a/` go together."""
    if f"{path}.rs" in snapshot.paths:
        return {f"{path}.rs": f"{to}.rs"}
    old, new = _stem(path), _stem(to)
    if not path.endswith(".rs") or old == new or to.startswith(f"{old}/"):
        return {}
    inside = (other for other in snapshot.paths if other.startswith(f"{old}/") and other != path)
    return {other: new + other.removeprefix(old) for other in inside}


def _stem(path: str) -> str:
    return path.removesuffix(".rs").removesuffix("/mod")


def follow(transaction: Transaction, before: Genome, moves: Mapping[str, str]) -> None:
    crates = Crates(before)
    moved = {crates.module_of[path]: path for path in moves if path in crates.module_of}
    tops = [module for module in moved if module[:-1] not in moved]
    for old in (module for module in tops if len(module) == 1):
        _require_still_a_root(transaction, crates, moved[old], moves)
    tops = [module for module in tops if len(module) > 1]
    if len(tops) > 1:
        raise BadInput("not_applicable", "That moves several modules. Move each by itself.")
    move = ModuleMove(crates, tops[0], _place(crates, moved[tops[0]], moves)) if tops else None
    if move and move.old != move.new:
        _require_possible(before, move)
    for path, module in crates.module_of.items():
        was = opened(before, path)
        edits = list(_included(was, moves))
        if move and move.old != move.new:
            edits += (*move.edits(was, module), *_declaration_edits(move, was, module))
        if edits:
            file = kept_sorted(was, was.edited(edits), _declarations, _name_of)
            file = kept_sorted(was, file, lambda each: each.nodes, _use_order)
            transaction.put(moves.get(path, path), file.source.data)
    if move and move.old[:-1] != move.new[:-1]:
        _declare(transaction, move, moves[moved[move.old]])


def _require_still_a_root(
    transaction: Transaction, crates: Crates, path: str, moves: Mapping[str, str]
) -> None:
    genome, new = transaction.genome, moves[path]
    files = [file for file, module in crates.module_of.items() if module[0] == path]
    keeps_modules = all(
        posixpath.relpath(file, f"./{folder_of(path)}")
        == posixpath.relpath(moves.get(file, file), f"./{folder_of(new)}")
        for file in files
        if file != path
    )
    is_root = genome.modules(new).root(new, "crate") == new
    if not (is_root and keeps_modules):
        why = f"{path} is the root of a crate, and Cargo would not find it or its modules at {new}."
        raise BadInput("not_applicable", f"{why} Move the whole crate.")


def _place(crates: Crates, path: str, moves: Mapping[str, str]) -> Module:
    """Return the module that a file is at its new path."""
    root, stem = crates.module_of[path][0], _stem(moves[path])
    names = stem.removeprefix(folder_of(root)).split("/")
    is_named = all(name.isidentifier() and name not in family_of(path).reserved for name in names)
    if not stem.startswith(folder_of(root)) or not is_named or names in (["lib"], ["main"]):
        why = f"{moves[path]} is no module of the crate at {root}. Choose another path."
        raise BadInput("not_importable", why)
    return (root, *names)


def _require_possible(genome: Genome, move: ModuleMove) -> None:
    crates, name = move.crates, move.old[-1]
    if move.new in crates.modules:
        raise name_clash(move.new[-1], "by another module")
    file, declaration = crates.declarations[move.old]
    attributes = file.source.data[_start(file, declaration) : declaration.start_byte]
    if move.old in crates.shared or re.search(rb"\bpath\s*=", attributes):
        why = f"{name} is declared with `#[path]`, or in several crates."
        raise BadInput("not_applicable", f"{why} Use write_file and delete_file.")
    if move.old[:-1] == move.new[:-1]:
        return
    if b"macro_use" in attributes:
        why = f"The macros of {name} reach only the code below its declaration."
        raise BadInput("changes_behaviour", f"{why} Keep it in the same parent.")
    for path, module in crates.module_of.items():
        for symbol, site in used_symbols(genome, path) if is_inside(module, move.old) else ():
            home = crates.module_of.get(symbol.path, ())
            if home and is_inside(move.old[:-1], home) and not is_inside(move.new, home):
                node = opened(genome, symbol.path).syntax.node_at(*[symbol.name_starts[0]] * 2)
                if _is_private(node):
                    raise out_of_reach(path, site[2], symbol, "Make it `pub(crate)` first.")


def _is_private(name: Node) -> bool:
    holders = list(ancestors(name))
    is_inherited = any(
        holder.type in ("trait_item", "enum_item") or holder.child_by_field_name("trait")
        for holder in holders[1:]
    )
    return not (is_inherited or child(holders[0], "visibility_modifier"))


def _included(file: SimpleImports, moves: Mapping[str, str]) -> Iterator[TextEdit]:
    """Yield the edits of the paths in `include_str!` and the like, which start at the file."""
    folder = folder_of(moves.get(file.path, file.path))
    for match in _INCLUDES.finditer(file.source.data):
        target = join(folder_of(file.path), decode(match[1]))
        target = moves.get(target, target)
        if join(folder, decode(match[1])) != target:
            yield *match.span(1), encode(posixpath.relpath(target, f"./{folder}"))


def _declarations(file: SimpleImports) -> list[Node]:
    items = (node for node in file.syntax.root.named_children if node.type == "mod_item")
    return [node for node in items if not node.child_by_field_name("body")]


def _name_of(declaration: Node) -> bytes:
    return (declaration.child_by_field_name("name") or declaration).text or b""


def _use_order(declaration: Node) -> list[tuple[int, bytes]]:
    """Return rustfmt's key: `self`, `super` and `crate`, then modules, types and lists."""
    words = re.findall(rb"[\w*]+|\{", (declaration.named_children[-1].text or b""))
    first = {b"self": 0, b"super": 1, b"crate": 2, b"*": 5, b"{": 6}
    return [(first.get(word, 3 + word[:1].isupper()), word) for word in words]


def _start(file: SimpleImports, declaration: Node) -> int:
    """Return where a declaration starts, with its attributes and doc comments."""
    while (above := declaration.prev_named_sibling) and (
        above.type == "attribute_item" or (above.text or b"").startswith(b"///")
    ):
        declaration = above
    return start_with_docs(file.syntax, declaration.start_byte)


def _declaration_edits(move: ModuleMove, file: SimpleImports, module: Module) -> Iterator[TextEdit]:
    """Yield the edits of the old declaration, and of the visibilities that no longer suffice."""
    stays = move.old[:-1] == move.new[:-1]
    parent, declaration = move.crates.declarations[move.old]
    if parent.path == file.path and stays:
        name = declaration.child_by_field_name("name") or declaration
        yield *name.byte_range, encode(move.new[-1])
    elif parent.path == file.path:
        yield removal(file.syntax, declaration, start=_start(file, declaration))
    if module == move.old and not is_inside(move.old[:-1], move.new[:-1]):
        for node in file.syntax.nodes_at(rb"pub\(super\)"):
            is_inner = any(outer.type == "mod_item" for outer in list(ancestors(node))[1:])
            if node.type == "visibility_modifier" and not is_inner:
                yield *node.byte_range, b"pub(crate)"
    for length in range(2, len(move.new)):
        holder, outer = move.crates.declarations.get(move.new[:length], (None, None))
        is_hidden = not is_inside(move.old[:-1], move.new[: length - 1])
        if holder and outer and holder.path == file.path and is_hidden:
            yield from [(outer.start_byte,) * 2 + (b"pub(crate) ",)] * (not _visibility(outer))


def _visibility(declaration: Node) -> str:
    modifier = child(declaration, "visibility_modifier")
    return f"{decode(modifier.text or b'')} " if modifier else ""


def _declare(transaction: Transaction, move: ModuleMove, path: str) -> None:
    """Declare the module in its new parent, and each new module on the way in the one above."""
    old_file, old = move.crates.declarations[move.old]
    heading = decode(old_file.source.data[_start(old_file, old) : old.start_byte])
    heading = "".join(f"{line.strip()}\n" for line in heading.splitlines() if line.strip())
    files = {module: file for file, module in move.crates.module_of.items()}
    uses_mod_files = any(file.endswith("/mod.rs") for file in files.values())
    module, stem = move.new, _stem(path)
    while True:
        parent, visibility = module[:-1], _visibility(old)
        if visibility != "pub " and (visibility or not is_inside(move.old[:-1], parent)):
            visibility = "pub(crate) "
        text, stem = f"{heading}{visibility}mod {module[-1]};", posixpath.dirname(stem)
        if parent in files:
            break
        if parent in move.crates.modules:
            why = f"{parent[-1]} is written inside another file, so no file can move into it."
            raise BadInput("not_applicable", f"{why} Choose another path.")
        transaction.create(stem + ("/mod.rs" if uses_mod_files else ".rs"), encode(f"{text}\n"))
        module, heading = parent, ""
    was = SimpleImports(parse(transaction.snapshot.source(files[parent])))
    nodes = was.syntax.root.named_children
    headers = [n for n in nodes if n.type in ("inner_attribute_item", "extern_crate_declaration")]
    if peers := [node for node in _declarations(was) if _name_of(node) != b"tests"]:
        edit = line_after(was.syntax, peers[-1], text)
    else:
        edit = at_top(was.syntax, text, headers[-1] if headers else None)
    file = kept_sorted(was, was.edited([edit]), _declarations, _name_of)
    transaction.put(file.path, file.source.data)
