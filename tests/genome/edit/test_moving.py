"""Imports and moves: what the cases in `edits/` cannot express."""

import random
import subprocess
import sys

import pytest

from empryo.agent.engine.engine import Engine
from empryo.genome.base.errors import BadInput
from empryo.genome.edit.ops.batch import apply_batch
from empryo.genome.edit.rename.vacated import find_leftovers
from empryo.genome.index.update import with_overlays
from tests.genome.cases import SAVED, NoCheckers, genome_in_memory

LONG = ", ".join(f"name_number_{number}" for number in range(4))
HEADS = {
    "a.py": ["", '"""Doc."""\n\n', "#!/usr/bin/env python3\n", "# Copyright.\n\n"],
    "a.ts": ["", "'use client'\n\n", "#!/usr/bin/env node\n", "/** @license MIT */\n\n"],
}
IMPORTS = {
    "a.py": [
        "import os\n",
        "import sys  # why\n",
        "from m import b, y\n",
        "from n import (\n    c,  # why\n    x,\n)\n",
        f"from wide import {LONG}\n",
        "\nfrom . import near\n",
    ],
    "a.ts": [
        "import './effect'\n",
        "import d from 'd' // why\n",
        "import { b, y } from 'm'\n",
        "import {\n  c, // why\n  x,\n} from 'n'\n",
        f"import {{ {LONG} }} from 'wide'\n",
        "\nimport * as near from './near'\n",
    ],
}
BODIES = {
    "a.py": ["\nvalue = 1\n", "\n\n# About f.\ndef f(): ...\n"],
    "a.ts": ["\nconst value = 1\n", "\n/** About f. */\nfunction f() {}\n"],
}
PROJECT = {
    "pkg/__init__.py": "from .a import one as one\n",
    "pkg/a.py": "from . import b\nfrom .sub.c import three\n\none = b.two + three\n",
    "pkg/b.py": "two = 2\n",
    "pkg/sub/__init__.py": "",
    "pkg/sub/c.py": "from ..b import two\n\nthree = two + 1\n",
    "use.py": "import pkg.sub.c\nfrom pkg.b import two\n\nprint(pkg.sub.c.three, two)\n",
    "web/index.ts": "export * from './a.js'\nexport { b } from './lib/b.js'\n",
    "web/a.ts": "import './a.css'\nimport { b } from './lib/b.js'\n\nexport const a = b\n",
    "web/a.css": "p {}\n",
    "web/lib/b.ts": "export const b = () => import('../a.js')\n",
    "web/lib/c.ts": "import { a } from '..'\nimport { b } from './b'\n",
}


async def changes_of(genome, *ops):
    return await apply_batch(genome, {"ops": list(ops)}, NoCheckers(), 10)


def in_memory(write, files):
    files = {
        path: text if isinstance(text, bytes) else text.encode() for path, text in files.items()
    }
    return genome_in_memory(write(files), files)


@pytest.mark.parametrize("path", HEADS)
async def test_adding_an_import_and_removing_it_restores_the_file(path, write):
    rng, empty = random.Random(5), in_memory(write, {path: ""})
    for _ in range(60):
        imports = [each for each in IMPORTS[path] if rng.random() < 0.5]
        text = rng.choice(HEADS[path]) + ("".join(imports) + rng.choice(BODIES[path])).lstrip()
        data = rng.choice(list(SAVED.values()))(text.encode())
        genome = with_overlays(empty, {path: data})
        module = rng.choice(["m", "n", "d", "wide", "json", "zebra"])
        names = [rng.choice(["a", "k", "z_is_a_rather_long_name_to_import"])]
        add = {"op": "add_import", "path": path, "module": module, "names": names}
        add["type_only"] = rng.random() < 0.2
        remove = {"op": "remove_import_names", "path": path, "names": names}
        assert await changes_of(genome, add), (data, add)
        assert not (await changes_of(genome, add, add, remove)).overlays, (data, add)


async def test_moving_a_file_there_and_back_restores_every_file(write):
    rng, genome = random.Random(5), in_memory(write, PROJECT)
    for path in [*(each for each in PROJECT if "__init__" not in each), "pkg/sub", "web/lib"]:
        top, suffix = path.partition("/")[0], "".join(path.partition(".")[1:])
        folders = ["web/", "web/new/", ""] if top == "web" else ["pkg/", "pkg/sub/"]
        to = rng.choice([each for each in folders if not each.startswith(path)]) + f"moved{suffix}"
        there = {"op": "move_file", "path": path, "to": to}
        back = {"op": "move_file", "path": to, "to": path}
        assert await changes_of(genome, there)
        assert not (await changes_of(genome, there, back)).overlays, there


def random_program(rng):
    """Three modules whose definitions use earlier ones, as they load or when they are called."""
    files, homes = {f"m{number}.py": ["", ""] for number in range(3)}, {}
    for number in range(9):
        name, module = f"d{number}", f"m{number // 3}"
        uses = []
        for used in rng.sample(sorted(homes), min(len(homes), 2)):
            is_qualified = homes[used] != module and rng.random() < 0.4
            if homes[used] != module:
                line = (
                    f"import {homes[used]}" if is_qualified else f"from {homes[used]} import {used}"
                )
                files[f"{module}.py"][0] += f"{line}\n"
            uses.append(f"{homes[used]}.{used}()" if is_qualified else f"{used}()")
        value = " + ".join([str(number), *uses])
        is_early = rng.random() < 0.3
        code = (
            f"def {name}(x={value}):\n    return x"
            if is_early
            else f"def {name}():\n    return {value}"
        )
        files[f"{module}.py"][1] += f"\n\n{code}\n"
        homes[name] = module
    files = {path: "".join(parts).lstrip() for path, parts in files.items()}
    imports = "".join(f"from {module} import {name}\n" for name, module in homes.items())
    return files | {"main.py": f"{imports}\nRESULT = [{', '.join(f'{n}()' for n in homes)}]\n"}


RUN_FROM_EVERY_MODULE = """
import importlib, pathlib, sys
for folder in sys.argv[1:]:
    sys.path[0], results = folder, set()
    names = [each.stem for each in pathlib.Path(folder).glob("*.py")]
    for first in names:
        importlib.import_module(first)
        results.add(str(importlib.import_module("main").RESULT))
        for name in names:
            sys.modules.pop(name, None)
    print(*results)
"""


async def test_python_itself_agrees_that_a_move_keeps_the_result(write, tmp_path):
    rng, empty, folders = random.Random(5), in_memory(write, {"main.py": ""}), []
    for number in range(25):
        files = {path: text.encode() for path, text in random_program(rng).items()}
        op = {"op": "move", "target": f"d{rng.randrange(9)}", "path": f"m{rng.randrange(4)}.py"}
        try:
            changes = await changes_of(with_overlays(empty, files), op)
        except BadInput as refusal:
            if refusal.code not in ("import_cycle", "bad_path"):
                raise
            continue
        for side, contents in (("before", files), ("after", files | dict(changes.overlays))):
            folders.append(tmp_path / f"{side}{number}")
            folders[-1].mkdir()
            for path, data in contents.items():
                (folders[-1] / path).write_bytes(data)
    results = run(sys.executable, "-B", "-c", RUN_FROM_EVERY_MODULE, *folders).splitlines()
    assert len(results) >= 24
    assert results[1::2] == results[::2]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


async def test_a_moved_file_keeps_its_mode_and_its_stub_and_undo_brings_it_back(write):
    files = {"bin/tool.py": "#!/usr/bin/env python3\nx = 1\n", "bin/tool.pyi": "x: int\n"}
    root = write(files)
    (root / "bin/tool.py").chmod(0o755)
    engine = Engine(root)
    try:
        batch = {"ops": [{"op": "move_file", "path": "bin/tool.py", "to": "run/go.py"}]}
        assert (await engine.editing.apply(batch)).applied
        assert (root / "run/go.py").stat().st_mode & 0o777 == 0o755
        assert (root / "run/go.pyi").read_text() == "x: int\n"
        await engine.editing.undo()
    finally:
        await engine.close()
    assert (root / "bin/tool.py").stat().st_mode & 0o777 == 0o755
    assert not (root / "run").exists()


async def test_the_diff_shows_a_move_as_a_rename_that_git_applies(write):
    genome = in_memory(write, PROJECT | {"web/logo.png": b"\x89PNG\0"})
    changes = await changes_of(genome, {"op": "move_file", "path": "web", "to": "app/web"})
    changes = changes.then(
        await changes_of(genome, {"op": "move_file", "path": "pkg/a.py", "to": "pkg/sub/z.py"})
    )
    assert "export const a" not in changes.diff()
    root = genome.snapshot.project.root
    run("git", "apply", input=changes.diff(), cwd=root)
    on_disk = {p: (root / p).read_bytes() if (root / p).exists() else None for p in changes.files}
    assert on_disk == changes.overlays


@pytest.mark.parametrize(
    "op",
    [
        {"op": "move", "target": "main", "path": "pkg/run.py"},
        {"op": "move_file", "path": "pkg/cli.py", "to": "pkg/run.py"},
    ],
)
async def test_prose_that_still_names_the_old_place_is_listed(op, write):
    files = {
        "pkg/__init__.py": "",
        "pkg/cli.py": "def main(): ...\n",
        "pyproject.toml": '[project.scripts]\ntool = "pkg.cli:main"\n',
        "README.md": "Call `pkg.cli.main`.\nNot pkg.client.main.\n",
    }
    genome = in_memory(write, files)
    changes = await changes_of(genome, op)
    assert b'"pkg.run:main"' in changes.overlays["pyproject.toml"]
    found = find_leftovers(with_overlays(genome, changes.overlays), changes)
    assert [(each.path, each.line, each.kind) for each in found] == [
        ("README.md", 1, "text"),
    ]


async def test_text_that_is_not_utf8_never_crosses_into_another_file(write):
    genome = in_memory(write, {"a.py": b"# coding: latin-1\n\nTOWN = 'Malm\xf6'\nRANK = 1\n"})
    with pytest.raises(BadInput, match="not UTF-8"):
        await changes_of(genome, {"op": "move", "target": "TOWN", "path": "b.py"})
    changes = await changes_of(genome, {"op": "move", "target": "RANK", "path": "b.py"})
    assert changes.overlays["a.py"] == b"# coding: latin-1\n\nTOWN = 'Malm\xf6'\n"


@pytest.mark.parametrize("saved", ["clean", "crlf"])
async def test_an_empty_file_takes_the_line_endings_of_what_moves_into_it(saved, write):
    code = b"from functools import cache\n\n\n@cache\ndef volume(): ...\n"
    genome = in_memory(write, {"a.py": SAVED[saved](code), "b.py": ""})
    changes = await changes_of(genome, {"op": "move", "target": "volume", "path": "b.py"})
    assert changes.overlays == {"a.py": b"", "b.py": SAVED[saved](code)}
