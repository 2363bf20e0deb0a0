"""Where a type error would go unreported, the report says so; and nowhere else."""

import pytest

from empryo.lsp_clients.canaries.import_probes import imported_modules
from tests.lsp_clients.conftest import (
    PYTHON,
    PYTHON_BREAK,
    TYPESCRIPT,
    TYPESCRIPT_BREAK,
    environment,
)

USE = PYTHON["user.py"]
TS_USE = TYPESCRIPT["user.ts"]


async def test_python_files_that_ty_sees(ty, write):
    users = {
        "ends_in_raise.py": USE + "raise SystemExit",
        "future.py": '#!/bin/python\n"""Doc."""\nfrom __future__ import annotations\n' + USE,
        "one_line_ignored.py": USE + "x: int = ''  # type: ignore\n",
        "stub.pyi": "from lib import f as f\n",
        "star.py": "from lib import *\n",
        "lazy.py": "def g():\n    import os, lib as library\n",
        "wrapped.py": "from lib \\\n  import (  # (why)\n    f,\n)\n",
        "pkg/absolute.py": "import lib\n",
        "ignored.py": USE,
    }
    inner = {
        "pkg/dot.py": "from . import inner\n",
        "pkg/sub/up.py": "from ..inner import x\n",
        "dotted.py": "import pkg.inner\n",
    }
    write({**PYTHON, **users, **inner, ".gitignore": "ignored.py\n"})
    write({"pkg/__init__.py": "", "pkg/inner.py": "x = 1", "comment.py": "# only this"})
    imports = [*((path, "lib.py") for path in users), *((path, "pkg/inner.py") for path in inner)]
    must_see = [*users, *inner, "pkg/__init__.py", "pkg/inner.py", "comment.py"]
    result = await ty.check(PYTHON_BREAK, imports=imports, must_see=must_see)
    assert result.unverified == {}
    assert "ignored.py" in result.broken
    assert not any("canary" in item.message for item in result.report.after)


async def test_python_files_that_ty_does_not_see(ty, write):
    unverified = {
        "excluded/a.py": USE,
        "type_ignore.py": "#!/bin/python\n# type: ignore\n" + USE,
        "ty_ignore.py": "# ty: ignore\n\n" + USE,
        "off.py": USE,
        "warned.py": USE,
    }
    settings = """
        [src]
        exclude = ["excluded"]
        [[overrides]]
        include = ["off.py"]
        rules = { missing-argument = "ignore" }
        [[overrides]]
        include = ["warned.py"]
        rules = { missing-argument = "warn" }
    """
    write({**PYTHON, **unverified, "ty.toml": settings})
    for edit in (PYTHON_BREAK, {**PYTHON_BREAK, "new.py": ""}):
        result = await ty.check(edit)
        assert (result.broken, result.unverified.keys()) == ({"user.py"}, unverified.keys())
        assert "warning" in result.unverified["warned.py"]


async def test_a_proof_does_not_outlive_what_it_rested_on(ty, write):
    write(PYTHON)
    imports = [("user.py", "lib.py")]
    assert (await ty.check(PYTHON_BREAK, imports=imports)).unverified == {}
    silenced = {**PYTHON_BREAK, "user.py": "# type: ignore\n" + USE}
    assert (await ty.check(silenced)).unverified.keys() == {"user.py"}
    write({"lib.pyi": "def f(a: int) -> int: ...\n"})
    assert "lib.py" in (await ty.check(PYTHON_BREAK, imports=imports)).unverified["user.py"]
    write({"ty.toml": '[src]\nexclude = ["lib.py"]\n'})
    assert "lib.py" in (await ty.check(PYTHON_BREAK)).unverified


async def test_an_edit_for_another_platform_is_unverified(ty, write):
    text = """
        import sys
        def f(a: int):
            if not isinstance(a, int):
                raise TypeError({})
            if sys.platform == "win32":
                print({})
            print({})
            if sys.platform != "win32":
                return
            # From here on, Windows.
            print({})
    """
    write({"a.py": text.format(0, 0, 0, 0), "ty.toml": '[environment]\npython-platform = "linux"'})
    assert (await ty.check({"a.py": text.format(1, 0, 1, 0)})).unverified == {}
    assert (await ty.check({"a.py": None, "b.py": text.format(0, 0, 0, 0)})).unverified == {}
    assert "line 6" in (await ty.check({"a.py": text.format(0, 1, 0, 0)})).unverified["a.py"]
    assert "line 11" in (await ty.check({"a.py": text.format(0, 0, 0, 1)})).unverified["a.py"]


@pytest.mark.parametrize("installed", ["copy", "editable"])
async def test_a_python_package_used_through_its_entry_point(ty, write, root, installed):
    package = {"core/__init__.py": "from core.lib import f\n", "core/lib.py": PYTHON["lib.py"]}
    site = package if installed == "copy" else {"core.pth": f"{root}/libs/one\n"}
    write({f"libs/one/{path}": text for path, text in package.items()})
    write({**environment(packages=site), "app.py": "from core import f\nf(1)\n"})
    lib = "libs/one/core/lib.py"
    result = await ty.check({lib: PYTHON_BREAK["lib.py"]}, must_see=[lib, "app.py"])
    if installed == "copy":
        assert (result.broken, result.unverified.keys()) == (set(), {"app.py"})
    else:
        assert (result.broken, result.unverified) == ({"app.py"}, {})


async def test_typescript_files_that_tsc_sees(ts, write):
    users = {
        "throws.ts": TS_USE + "throw 1 // no newline",
        "view.tsx": TS_USE,
        "types.d.ts": 'export { f } from "./lib"\n',
        "checked.js": "// @ts-check\n" + TS_USE,
        "common.cjs": '// @ts-check\nconst { f } = require("./lib")\nmodule.exports = f(1)\n',
        "lazy.mts": "export const later = import(\n  './lib.js')\n",
        "trailing.ts": TS_USE + "// @ts-ignore",
        "star.ts": 'export * from "./lib"\n',
    }
    others = {"empty.ts": "", "script.ts": "var x = 1", "assigned.cts": "export = 1\n"}
    options = '{"allowJs": true, "module": "preserve", "noUnusedLocals": true, "noEmit": true}'
    write({**TYPESCRIPT, **users, **others, "tsconfig.json": f'{{"compilerOptions": {options}}}'})
    write({"effects.ts": 'import "./script"\nimport one = require("./assigned.cjs")\none\n'})
    imports = [(path, "lib.ts") for path in users]
    imports += [("effects.ts", "script.ts"), ("effects.ts", "assigned.cts")]
    result = await ts.check(TYPESCRIPT_BREAK, imports=imports)
    assert result.unverified == {}
    assert result.broken >= {"throws.ts", "view.tsx", "checked.js", "common.cjs"}


async def test_typescript_files_that_tsc_does_not_see(ts, write):
    skipped = {"nocheck.ts": "// @ts-nocheck\n" + TS_USE, "plain.js": TS_USE, "types.d.ts": ""}
    options = '{"compilerOptions": {"allowJs": true, "skipLibCheck": true, "noEmit": true}}'
    write({**TYPESCRIPT, **skipped, "tsconfig.json": options})
    result = await ts.check(TYPESCRIPT_BREAK)
    assert (result.broken, result.unverified.keys()) == ({"user.ts", "plain.js"}, {"nocheck.ts"})


@pytest.mark.parametrize("through", ["built", "source", "references"])
@pytest.mark.parametrize("changed", ["index", "lib"])
async def test_a_sibling_package(ts, write, root, through, changed):
    entry = "src/index.ts" if through == "source" else "dist/index.d.ts"
    references = '[{"path": "../a"}]' if through == "references" else "[]"
    options = '"composite": true, "lib": ["es5"], "rootDir": "src", "outDir": "dist"'
    write(
        {
            "a/package.json": f'{{"name": "@x/a", "types": "{entry}"}}',
            "a/tsconfig.json": f'{{"compilerOptions": {{{options}}}, "include": ["src"]}}',
            "a/src/index.ts": 'export { f } from "./lib"\n',
            "a/src/lib.ts": TYPESCRIPT["lib.ts"],
            "a/dist/index.d.ts": "export declare function f(a: number): number\n",
            "b/package.json": '{"name": "@x/b"}',
            "b/tsconfig.json": f'{{"references": {references}}}',
            "b/user.ts": 'import { f } from "@x/a"\nf(1)\n',
            "node_modules/@x/other/index.d.ts": "",
        }
    )
    (root / "node_modules/@x/a").symlink_to("../../a")
    path = f"a/src/{changed}.ts"
    imports = [("b/user.ts", path)] if changed == "index" else []
    for also in ({}, {"b/new.ts": ""}):
        edit = {path: TYPESCRIPT_BREAK["lib.ts"], **also}
        result = await ts.check(edit, imports=imports, must_see=[path, "b/user.ts"])
        if through == "built":
            assert (result.broken, result.unverified.keys()) == (set(), {"b/user.ts"})
        else:
            assert (result.broken, result.unverified) == ({"b/user.ts"}, {})


async def test_an_unfound_package_leaves_its_user_unverified_only_if_it_changed(ty, write):
    app = "fixtures/apps/demo/__init__.py"
    write({**PYTHON, app: USE, "user.py": USE + "import demo, json\n"})
    write({"fixtures/apps/json/__init__.py": USE})
    assert (await ty.check(PYTHON_BREAK)).unverified == {}
    assert (await ty.check({app: USE + "\n"})).unverified.keys() == {"user.py"}


@pytest.mark.parametrize(
    ("language", "text"),
    [
        (
            "python",
            '"""Use:\nfrom doc import x\n"""\nx = "#"; import real  # import no\n"import no"',
        ),
        ("typescript", '/**\n * import x from "doc"\n */\n// import "no"\nimport "real"\n'),
        ("javascript", '/**\n * @type {import("real").T}\n */\n'),
    ],
)
def test_imports_in_prose_are_not_imports(language, text):
    assert imported_modules(text, language) == ["real"]
