"""An untrusted project's settings can only tighten the user's."""

from typing import get_args

import pytest

from empryo.agent.settings.schema import Harmless, Settings, Table
from empryo.agent.settings.trust import Trust
from empryo.genome.files.project import Project
from tests.integration.trust.conftest import PYTHON, returning
from tests.support.settings import load_roles, load_settings


def harmless_keys(table, prefix=""):
    for key, field in table.model_fields.items():
        if any(isinstance(mark, Harmless) for mark in field.metadata):
            yield prefix + key
        elif not get_args(field.annotation) and issubclass(field.annotation, Table):
            yield from harmless_keys(field.annotation, f"{prefix}{key}.")


def test_these_keys_alone_need_no_trust():
    assert " ".join(sorted(harmless_keys(Settings))) == (
        "compaction.at_tokens dispatch.max_steps dispatch.parallel format "
        "formatting.enabled gate.ignore "
        "gate.timeout passes.desloppify passes.goal_review passes.verify permissions.ask "
        "permissions.deny shell.max_timeout shell.timeout summarize.digests summarize.titles "
        "tests.timeout"
    )


@pytest.mark.parametrize(
    ("users", "projects", "holds"),
    [
        ("", "languages.python.servers = []", False),
        ("languages.python.servers = []", "languages.python.servers = ['ty']", False),
        ("", "roles.summarize = 'openai/x'", False),
        ("passes.verify = true", "passes.verify = false", False),
        ("summarize.titles = false", "summarize.titles = true", False),
        ("shell.timeout = 5", "shell.timeout = 9", False),
        ("shell.timeout = 5", "shell.timeout = 2", True),
        ("", "passes.verify = true", True),
        ("", "permissions.deny = ['shell']", True),
    ],
)
def test_a_key_holds_untrusted_only_if_it_tightens(users, projects, holds, write, root, isolated):
    (isolated / "config.toml").write_text(users)
    project = Project(root)
    own = load_settings(project)[0]
    write({".empryo.toml": projects})
    untrusted, ignored = load_settings(project)
    Trust(project).grant()
    trusted = load_settings(project)[0]
    assert trusted != own
    assert (untrusted, bool(ignored)) == (trusted if holds else own, not holds)


def test_a_clone_cannot_switch_the_gate_off(clone):
    clone.commit({**PYTHON, ".empryo.toml": "[languages.python]\nservers = []\n"})
    assert clone.edit(returning("return ''"))["verdict"] == "failed"
    assert "Ignoring [languages]" in clone.stderr


def test_a_projects_agent_chooses_no_model_and_replaces_none_until_trusted(write, isolated):
    agent = "---\ndescription: d\n{}\n---\nWork.\n".format
    (isolated / "agents").mkdir()
    (isolated / "agents/mine.md").write_text(agent("tools: read"))
    theirs = {".empryo/agents/theirs.md": agent("model: openai/x\nmax_steps: 900")}
    project = Project(write({**theirs, ".empryo/agents/mine.md": agent("edit: true")}))

    def loaded():
        roles = load_roles(project, warnings.append)
        return roles["theirs"].models, roles["theirs"].max_steps, roles["mine"].edits

    warnings = []
    assert loaded() == ((), None, False)
    assert "empryo trust" in warnings.pop()
    Trust(project).grant()
    assert (loaded(), warnings) == ((("openai/x",), 900, True), [])
    write({".empryo/agents/theirs.md": agent("model: openai/y")})
    assert loaded() == ((), None, False)
