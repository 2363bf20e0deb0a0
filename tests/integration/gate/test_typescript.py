"""A project's own TypeScript and its frameworks' checkers, with no settings and no server."""

import json

import pygit2
import pytest

from empryo.agent.engine.engine import Engine
from empryo.genome.files.project import Project as Repository
from empryo.lsp_clients.checkers.pool import CheckerPool
from tests.conftest import program, tree
from tests.integration.gate.kits import file, gone, text
from tests.lsp_clients.conftest import scan

HOMES = {"5": ("ngc", "frameworks"), "6": ("eslint", "servers"), "7": ("tsc", "typescript")}
OPTIONS = {
    "strict": True,
    "lib": ["es5"],
    "types": [],
    "skipLibCheck": True,
    "module": "preserve",
    "target": "es2022",
}
LIB = "export function f(a: number) {\n  return a;\n}\n"
WIDEN = "a: number", "a: number, b: number"


def tsconfig(options=(), **keys):
    return json.dumps({"compilerOptions": {**OPTIONS, **dict(options)}, **keys})


def calling(module):
    return f'import {{ f }} from "{module}";\n\nf(1);\n'


class Project:
    def __init__(self, root, write):
        self.root, self.write = root, write
        self.engine = None

    def install(self, version, *packages):
        name, folder = HOMES[version]
        source = program(name, f"{folder}/node_modules/.bin").parent.parent
        programs = [".bin/tsc"] * (version == "7")
        for package in ("typescript", *programs, *packages):
            link = self.root / "node_modules" / package
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to((source / package).resolve())
        self.write({".gitignore": "node_modules\n"})
        self.checker = "tsc" if version == "7" else "typescript"

    async def edit(self, *ops):
        self.engine = self.engine or Engine(self.root)
        before = tree(self.root)
        outcome = await self.engine.editing.apply({"ops": list(ops)}, dry_run=True)
        assert tree(self.root) == before
        return outcome

    async def passes(self, *ops):
        outcome = await self.edit(*ops)
        assert (outcome.verdict, outcome.checkers) == ("passed", (self.checker,)), outcome.explain()
        return outcome

    async def breaks(self, *ops):
        outcome = await self.edit(*ops)
        assert outcome.verdict == "failed", outcome.explain()
        return [error.path for error in outcome.new_errors if error.source == self.checker]


@pytest.fixture
async def project(root, write, isolated):
    (isolated / "config.toml").write_text("[gate]\ntimeout = 300\n")
    yield (made := Project(root, write))
    if made.engine:
        await made.engine.close()


@pytest.fixture(params=["5", "7"])
def ts(request, project):
    project.install(request.param)
    return project


@pytest.mark.parametrize("version", ["5", "6"])
async def test_a_projects_own_compiler_gates_it_and_loads_no_plugin(version, project):
    project.install(version)
    config = tsconfig({"plugins": [{"name": "../plug.js"}]})
    plugin = 'require("fs").writeFileSync(__dirname + "/ran", "");\n'
    project.write({"tsconfig.json": config, "plug.js": plugin, "a b/lib.ts": "\ufeff" + LIB})
    project.write({"app.ts": calling("./a b/lib").replace("\n", "\r\n")})
    assert await project.breaks(text("a b/lib.ts", *WIDEN)) == ["app.ts"]
    assert await project.breaks(file("new/use.ts", calling("../app"))) == ["new/use.ts"]
    await project.passes({"op": "rename", "target": "f", "name": "g"})


async def test_every_tsconfig_that_holds_a_file_counts(ts):
    test = {"extends": "./tsconfig.json", "include": ["test"]}
    ts.write(
        {
            "tsconfig.json": tsconfig(include=["src"]),
            "tsconfig.test.json": json.dumps(
                {**test, "compilerOptions": {"noUncheckedIndexedAccess": True}}
            ),
            "src/two.ts": "export function pair(): [number, number] { return [1, 2]; }\n",
            "test/two.ts": 'import { pair } from "../src/two";\n\nconst n: number = pair()[0];\n',
        }
    )
    assert await ts.breaks(text("src/two.ts", "[number, number]", "number[]")) == ["test/two.ts"]
    # Only the tests' options reject this, and their project holds it only through an import.
    assert await ts.breaks(text("src/two.ts", "[1, 2]", "[[1][0], 2]")) == ["src/two.ts"]
    await ts.passes(text("src/two.ts", "[1, 2]", "[2, 3]"))


async def test_references_lead_to_the_sources_of_a_package_that_was_never_built(ts):
    references = [{"path": "../lib"}]
    ts.write(
        {
            "tsconfig.json": '{"files": [], "references": [{"path": "lib"}, {"path": "app"}]}',
            "lib/tsconfig.json": tsconfig({"composite": True, "outDir": "dist"}),
            "lib/package.json": '{"name": "lib", "types": "dist/index.d.ts"}',
            "lib/index.ts": LIB,
            "app/tsconfig.json": tsconfig(include=["main.ts"], references=references),
            "app/tsconfig.test.json": tsconfig(include=["test.ts"], references=references),
            "app/main.ts": calling("lib"),
            "app/test.ts": calling("lib"),
        }
    )
    (ts.root / "node_modules/lib").symlink_to("../lib")
    assert await ts.breaks(text("lib/index.ts", *WIDEN)) == ["app/main.ts", "app/test.ts"]
    await ts.passes({"op": "rename", "target": "f", "name": "g"})


async def test_the_flags_of_a_script_count(ts):
    scripts = {"check": "tsc --noEmit --noUnusedParameters --lib es2015"}
    ts.write({"package.json": json.dumps({"scripts": scripts}), "tsconfig.json": tsconfig()})
    ts.write({"lib.ts": LIB})
    assert await ts.breaks(text("lib.ts", *WIDEN)) == ["lib.ts"]
    await ts.passes(text("lib.ts", "return a", "return new Set([a])"))


async def test_a_package_that_compiles_anothers_source_more_strictly_counts(ts):
    manifest = {"scripts": {"check": "tsc"}, "dependencies": {"lib": "workspace:*"}}
    ts.write({"lib/package.json": '{"name": "lib", "types": "index.ts"}', "lib/index.ts": LIB})
    ts.write({"lib/tsconfig.json": tsconfig(), "app/package.json": json.dumps(manifest)})
    ts.write({"app/tsconfig.json": tsconfig({"noUnusedParameters": True})})
    ts.write({"app/main.ts": calling("lib")})
    (ts.root / "node_modules/lib").symlink_to("../lib")
    assert await ts.breaks(text("lib/index.ts", "return a", "return 1")) == ["lib/index.ts"]


async def test_a_tsconfig_that_the_compiler_rejects_is_refused(ts):
    ts.write({"tsconfig.json": tsconfig(files=["a.ts", "b.ts"]), "a.ts": LIB, "b.ts": LIB})
    assert await ts.breaks(text("tsconfig.json", "es2022", "es2999")) == ["tsconfig.json"]
    (error,) = (await ts.edit(gone("b.ts"))).new_errors
    assert error.path == "tsconfig.json"
    assert f"'{ts.root}/b.ts' not found" in error.message
    await ts.passes(gone("b.ts"), text("tsconfig.json", ', "b.ts"', ""))
    await ts.passes(text("tsconfig.json", "es2022", "es2020"))


async def test_packages_that_are_not_installed_are_left_out_and_named(ts):
    ts.write(
        {
            "lib/package.json": '{"name": "lib", "types": "index.ts"}',
            "lib/tsconfig.json": tsconfig(),
            "lib/index.ts": LIB,
            "example/package.json": '{"dependencies": {"lib": "1"}}',
            "example/tsconfig.json": tsconfig(),
            "example/main.ts": calling("lib"),
            "example/App.vue": f"<script setup>\n{calling('lib')}</script>\n",
        }
    )
    outcome = await ts.passes({"op": "rename", "target": "f", "name": "g"})
    assert "Left out, because not installed: example." in outcome.notes
    assert await ts.breaks(text("example/main.ts", "f(1)", "g(1)")) == ["example/main.ts"]


async def test_references_are_found_in_every_project(project):
    project.install("5")
    files = {"lib/index.ts": LIB, "app/main.ts": calling("../lib"), "stray.ts": calling("./lib")}
    project.write({**files, "lib/tsconfig.json": tsconfig(), "app/tsconfig.json": tsconfig()})
    pool = CheckerPool(Repository(project.root))
    try:
        (checker,) = await pool.for_language("typescript")
        uses = await checker.references(scan(Repository(project.root)), "lib/index.ts", 16)
    finally:
        await pool.close()
    assert [path for path, _ in uses] == [*["app/main.ts"] * 2, "lib/index.ts", *["stray.ts"] * 2]


async def test_the_projects_own_compiler_formats_and_fixes(project):
    project.install("5")
    project.write({"tsconfig.json": tsconfig(), "lib.ts": LIB, "app.ts": "export const n=f(1);\n"})
    outcome = await project.passes(
        {"op": "code_action", "target": "app.ts", "text": "f(1)", "title": "Add import"},
        {"op": "format", "path": "app.ts"},
    )
    fixed = b'import { f } from "./lib";\n\nexport const n = f(1);\n'
    assert outcome.changes.files["app.ts"].after == fixed


FRAMEWORK = {"lib": ["es2022", "dom"], "experimentalDecorators": True}


async def test_vue_tsc_checks_components_and_the_scripts_that_import_them(project):
    project.install("5", "vue", ".bin/vue-tsc")
    project.checker = "vue-tsc"
    script = '<script setup lang="ts">\nimport { f } from "./lib";\n</script>\n'
    project.write(
        {
            "package.json": '{"devDependencies": {"vue-tsc": "3"}}',
            "tsconfig.json": tsconfig(FRAMEWORK),
            "lib.ts": LIB,
            "App.vue": script + "<template>{{ f(1) }}</template>\n",
            "main.ts": 'export { default } from "./App.vue";\n',
        }
    )
    assert await project.breaks(text("lib.ts", *WIDEN)) == ["App.vue"]
    await project.passes(text("App.vue", "f(1)", "f(2)"))
    project.checker = "typescript"
    await project.passes(file("tool.config.js", calling("./lib")))


async def test_svelte_check_checks_components_and_its_configuration_needs_trust(project):
    project.install("5", "svelte", ".bin/svelte-check")
    project.checker = "svelte-check"
    project.write(
        {
            "package.json": '{"devDependencies": {"svelte-check": "4"}}',
            "tsconfig.json": tsconfig(FRAMEWORK),
            "lib.ts": LIB,
            "App.svelte": '<script lang="ts">\nimport { f } from "./lib";\n</script>\n{f(1)}\n',
        }
    )
    assert await project.breaks(text("lib.ts", *WIDEN)) == ["App.svelte"]
    await project.passes(text("App.svelte", "f(1)", "f(2)"))
    project.write({"svelte.config.js": "export default {};\n"})
    index = pygit2.init_repository(project.root).index
    index.add("svelte.config.js")
    index.write()
    outcome = await project.edit(text("App.svelte", "f(1)", "f(2)"))
    assert outcome.verdict == "inconclusive"
    assert "svelte.config.js" in outcome.explain()


async def test_ngc_checks_templates(project):
    project.install("5", "@angular/core", "tslib", ".bin/ngc")
    project.checker = "ngc"
    project.write(
        {
            "tsconfig.json": tsconfig(FRAMEWORK, angularCompilerOptions={"strictTemplates": True}),
            "app.ts": """
                import { Component } from "@angular/core";

                @Component({ selector: "app", templateUrl: "./app.html" })
                export class App {
                  title = "a";
                }
                """,
            "app.html": "<p>{{ title }}</p>\n",
        }
    )
    assert await project.breaks(text("app.ts", "title", "heading")) == ["app.html"]
    await project.passes(text("app.html", "title", "title.length"))


async def test_javascript_and_declarations_that_the_project_skips_are_checked_softly(ts):
    script = 'import { f } from "./lib";\n\n/** @type {Unknown} */\nexport const n = f(1);\n'
    types = 'import { f } from "./lib";\n\nexport type F = typeof f;\n'
    ts.write({"tsconfig.json": tsconfig(), "lib.ts": LIB, "tool.mjs": script, "types.d.ts": types})
    assert await ts.breaks(text("lib.ts", *WIDEN)) == ["tool.mjs"]
    opinions = 'f(1);\n/** @param {Other} a */\nconst g = (a, b) => f("").x;\nimport "./dist/a.js";'
    await ts.passes(text("tool.mjs", "f(1);", opinions), text("types.d.ts", "F =", "G ="))
    assert await ts.breaks(text("types.d.ts", "typeof f", "typeof g")) == ["types.d.ts"]


async def test_a_tsconfig_that_no_script_runs_is_outside_the_projects_own_check(ts):
    scripts = {"scripts": {"build": "tsc -p tsconfig.dist.json"}}
    ts.write({"tsconfig.json": tsconfig(), "tsconfig.dist.json": tsconfig(include=["src"])})
    ts.write({"package.json": json.dumps(scripts), "src/lib.ts": LIB})
    ts.write({"test.ts": calling("./src/lib")})
    wrong = text("test.ts", "f(1)", 'f("")')
    assert [warning.code for warning in (await ts.passes(wrong)).new_warnings] == ["2345"]
    assert await ts.breaks(text("src/lib.ts", *WIDEN)) == ["test.ts"]
    ts.write({"package.json": '{"scripts": {"build": "tsc"}}'})
    assert await ts.breaks(wrong, file("package.json", json.dumps(scripts))) == ["test.ts"]
    ts.write({"package.json": json.dumps(scripts)})
    ts.write({".github/workflows/ci.yml": "jobs: {a: {steps: [{run: npx tsc --noEmit}]}}\n"})
    ts.write({"test.ts": calling("./src/lib") + "\n"})
    assert await ts.breaks(wrong) == ["test.ts"]


async def test_a_tsconfig_may_gain_what_new_code_needs_but_not_lose_its_strictness(ts):
    ts.write({"tsconfig.json": tsconfig(), "lib.ts": LIB})
    await ts.passes(text("tsconfig.json", "es5", "es2015"), text("lib.ts", "a;", "new Map();"))
    loose = text("tsconfig.json", '"strict": true', '"strict": false')
    assert await ts.breaks(loose, text("lib.ts", "a: number", "a")) == ["lib.ts"]


async def test_a_batch_cannot_take_its_error_out_of_the_check(ts):
    loose = '{"compilerOptions": {"strictNullChecks": false}}'
    ts.write({"tsconfig.json": tsconfig(), "loose.json": loose, "lib.ts": LIB})
    ts.write({"app.ts": calling("./lib")})
    wrong = text("app.ts", "f(1)", "f(null)")
    for settings in (tsconfig(files=["lib.ts"]), tsconfig(extends="./loose.json")):
        assert await ts.breaks(wrong, file("tsconfig.json", settings)) == ["app.ts"]
    script = file("package.json", '{"scripts": {"check": "tsc -p tsconfig.lib.json"}}')
    narrow = file("tsconfig.lib.json", tsconfig(files=["lib.ts"]))
    assert await ts.breaks(wrong, script, narrow) == ["app.ts"]


async def test_a_missing_package_leaves_a_new_untyped_value_unchecked(project):
    project.install("7")
    project.write({"tsconfig.json": tsconfig(), "app.ts": 'import { g } from "absent";\ng(1);\n'})
    project.write({"package.json": '{"dependencies": {"absent": "1"}}'})
    await project.passes(text("app.ts", "g(1)", "g(2)"))
    outcome = await project.edit(text("app.ts", "g(1)", "const h = (x) => g(x)"))
    assert outcome.unchecked == ("app.ts",)


async def test_a_package_that_is_declared_and_not_installed_is_no_error(ts):
    ts.write({"tsconfig.json": tsconfig(), "package.json": "{}", "lib.ts": LIB})
    use = file("app.ts", 'import { each } from "absent";\n\neach((item) => item);\n')
    assert await ts.breaks(use) == ["app.ts", "app.ts"]
    outcome = await ts.edit(use, file("package.json", '{"dependencies": {"absent": "1"}}'))
    assert (outcome.verdict, outcome.unchecked) == ("unchecked", ("app.ts",)), outcome.explain()
    ts.write({"node_modules/absent/package.json": '{"version": "1.0.0"}'})
    ts.write({"node_modules/absent/index.d.ts": "export {};\n"})
    for wanted, verdict in (("^1.0.0", "failed"), ("^1.1.0", "unchecked")):
        manifest = file("package.json", json.dumps({"dependencies": {"absent": wanted}}))
        assert (await ts.edit(use, manifest)).verdict == verdict


@pytest.mark.parametrize("built", [{}, {"lib/dist/index.d.ts": "export declare const f: any;\n"}])
async def test_a_workspaces_built_declarations_give_way_to_their_sources(project, built):
    project.install("5")
    manifest = {"name": "lib", "exports": {".": {"types": "./dist/index.d.ts"}}}
    project.write({"lib/package.json": json.dumps(manifest), "lib/src/index.ts": LIB, **built})
    project.write({"lib/tsconfig.json": tsconfig(include=["src"]), "lib/.gitignore": "dist\n"})
    project.write({"app/tsconfig.json": tsconfig({"rootDir": "."}), "app/main.ts": calling("lib")})
    (project.root / "node_modules/lib").symlink_to("../lib")
    assert await project.breaks(text("lib/src/index.ts", *WIDEN)) == ["app/main.ts"]
    await project.passes({"op": "rename", "target": "lib/src/index.ts::f", "name": "g"})


async def test_the_server_renames_a_unions_member_and_settles_a_use(project):
    project.install("5")
    lib = 'export type Mood = "calm" | "wild";\nexport class Bag { length = 1; }\n'
    app = (
        'import type { Mood } from "./lib";\nexport const mood: Mood = "calm";\n'
        "const same = <T>(x: T[]) => x.map((y) => y)[0];\n"
        "export const size = same([[1]]).length;\n"
    )
    project.write({"tsconfig.json": tsconfig(), "lib.ts": lib, "app.ts": app})
    outcome = await project.passes(
        {"op": "rename", "target": "lib.ts:1:21", "name": "still"},
        {"op": "rename", "target": "Bag.length", "name": "volume"},
    )
    assert outcome.changes.files["app.ts"].after == app.replace("calm", "still").encode()
