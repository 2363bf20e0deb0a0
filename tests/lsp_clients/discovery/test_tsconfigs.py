"""Which tsconfig files are projects, and which files they list."""

import json

import pytest

from empryo.genome.files.project import Project
from empryo.lsp_clients.discovery.file_state import ProjectState
from empryo.lsp_clients.discovery.lint_scope import unlinted
from empryo.lsp_clients.discovery.tsconfigs import Tsconfigs
from tests.lsp_clients.conftest import scan


@pytest.fixture
def configs(write):
    def configs(files):
        snapshot = scan(Project(write({path: json.dumps(files[path]) for path in files})))
        return Tsconfigs(ProjectState(snapshot, dict(snapshot.disk), {}))

    return configs


def test_scripts_and_references_make_projects_and_bases_do_not(configs):
    based = {"extends": "../tsconfig.base"}
    found = configs(
        {
            "tsconfig.json": {},
            "tsconfig.base.json": {"extends": "./tsconfig.json"},
            "a/package.json": {"scripts": {"x": "tsc-alias -p tsconfig.prod.json && tsc -p e2e"}},
            "a/e2e/tsconfig.json": {"references": [{"path": "../types.json"}]},
            "a/types.json": based,
            "a/tsconfig.prod.json": based,
            "b/tsconfig.test.json": based,
            "b/tsconfig.eslint.json": based,
            "c/tsconfig.json": {"extends": "./tsconfig.json", "references": [{"path": "."}]},
        }
    )
    projects = ["a/e2e/tsconfig.json", "a/types.json", "b/tsconfig.test.json"]
    assert sorted(config.path for config in found.projects) == projects
    spares = ["a/tsconfig.prod.json", "c/tsconfig.json", "tsconfig.json"]
    assert [config.path for config in found.spares] == spares
    assert [config.path for config in found.unrun] == ["a/tsconfig.prod.json"]


def test_patterns_belong_to_the_file_that_has_them(configs):
    base = {"include": ["${configDir}/src", "types/*.d.ts"], "exclude": ["../**/*.test.ts"]}
    found = configs({"common/base.json": base, "a/tsconfig.json": {"extends": "../common/base"}})
    listed = ["a/src/x.ts", "a/src/[id]/x.tsx", "common/types/x.d.ts"]
    others = ["a/x.ts", "a/src/x.test.ts", "a/src/x.js", "a/src/.cache/x.ts", "a/types/x.d.ts"]
    assert list(filter(found.projects[0].lists_file, listed + others)) == listed


@pytest.mark.parametrize(
    ("script", "left"),
    [
        ("eslint --ext .ts -c tools/b.ts ./src && prettier tools", {"tools/b.ts"}),
        ("eslint 'src/**/*.{ts,js}' --max-warnings 0", {"tools/b.ts"}),
        ("eslint . --cache", set()),
        ("eslint --max-warnings 0", set()),
        ("biome lint src", set()),
    ],
)
def test_eslint_keeps_to_the_files_that_the_scripts_give_it(write, script, left):
    files = {"src/a.ts": "", "tools/b.ts": ""}
    root = write({**files, "package.json": json.dumps({"scripts": {"lint": script}})})
    assert unlinted(scan(Project(root)), files) == left
