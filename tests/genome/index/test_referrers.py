"""Files that only refer to code: which are read, and that no text in them stops the index."""

import json

import pytest

from empryo.genome.index.update import derive, with_overlays
from empryo.genome.query.targets import locate_entity
from tests.genome.cases import genome_in_memory, genome_of, graph

MODELS = """
    from django.db import models
    class Goat(models.Model):
        name = models.CharField()
    class Pen(models.Model):
        name = models.CharField()
    class Bell(models.Model):
        owner = models.ForeignKey(Goat, models.CASCADE)
"""
URLS = """
    from django.urls import path
    def first(request): ...
    def second(request): ...
    urlpatterns = [path("a/", first), path("b/", second)]
"""
NOTEBOOK = {"cells": [{"cell_type": "code", "source": ["from models import Goat\n"]}]}
PROJECT = {
    "models.py": MODELS,
    "urls.py": URLS,
    "views.py": "import models\ndef v(r):\n    render(r, 'page.html', {'it': models.Bell()})\n",
    "test_urls.py": "def test_it(client):\n    client.get('/a/')\n",
    "templates/page.html": "{% include 'part.html' with x=it.owner %}",
    "templates/part.html": "{{ x.name }}",
    "study.ipynb": json.dumps(NOTEBOOK),
}


def users(genome, target):
    return {reference.path for reference in genome.references(locate_entity(genome, target))}


@pytest.mark.parametrize(
    ("path", "old", "new", "target", "user"),
    [
        ("models.py", "Key(Goat", "Key(Pen", "Pen.name", "templates/part.html"),
        ("templates/page.html", "it.owner", "pen", "Pen.name", "templates/part.html"),
        ("study.ipynb", "Goat", "Pen", "Pen", "study.ipynb"),
        ("urls.py", '"a/", first), path("b/"', '"b/", first), path("a/"', "second", "test_urls.py"),
    ],
)
def test_an_update_equals_a_cold_index(path, old, new, target, user, write):
    root = write(PROJECT)
    before = genome_in_memory(root, PROJECT)
    (root / path).write_text((root / path).read_text().replace(old, new))
    cold = genome_in_memory(root, PROJECT)
    updated = derive(before, cold.snapshot)
    assert graph(updated) == graph(cold)
    assert user in users(updated, target) - users(before, target)


def test_a_file_is_read_for_the_languages_that_its_project_has(write):
    component = b"@Component({templateUrl: './a.html'})\nexport class A { size = 1 }\n"
    python_only = genome_of(write({"b.py": "", "a.html": '<p [title]="size"></p>'}))
    assert python_only.linked_files == ["b.py"]
    both = with_overlays(python_only, {"a.ts": component})
    assert users(both, "A.size") == {"a.html"}
    assert list(with_overlays(both, {"a.ts": None, "b.py": None}).entries) == []


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("t.html", "{{ {% a {# {% comment %}" * 2000),
        ("t.html", "{% for a in a.a %}\n" * 2000),
        ("t.html", "{% with as a %}"),
        ("t.html", '<a *ngFor="let a of a"></b>\n' * 2000),
        ("s.json", '"' + "a." * 3000 + 'a"'),
        ("d.rst", ":class:`" + "a." * 3000 + "a`"),
        ("d.md", ">>> import " + "a." * 3000 + "a"),
        ("b.py", "x.filter(" + "a__" * 3000 + "a=1)"),
        ("b.js", "/** @type {" + "a." * 3000 + "a} */"),
    ],
    ids=lambda value: value[:20],
)
def test_extreme_text_does_not_stop_the_index(path, text, write):
    files = {"a.py": "def f(): ...\nf()\n", "c.ts": "", path: text}
    assert users(genome_in_memory(write(files), files), "f") == {"a.py"}
