"""Django itself judges the migrations that renames write: they run, keep data and lack nothing."""

import os
import subprocess

import pytest

from empryo.genome.base.errors import BadInput
from empryo.genome.edit.ops.batch import apply_batch
from tests.genome.cases import NoCheckers, genome_of

PROJECT = {
    "conf.py": """
        INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "orchard", "press"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "data.db"}}
        DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
    """,
    "orchard/__init__.py": "",
    "orchard/migrations/__init__.py": "",
    "orchard/models.py": """
        from django.db import models
        from django.db.models import F, Q
        from django.db.models.functions import Lower


        class Named(models.Model):
            name = models.CharField("name", max_length=9)

            class Meta:
                abstract = True
                constraints = [models.UniqueConstraint(Lower("name"), name="one_%(class)s")]


        class Row(Named):
            pass


        class Tree(Named):
            row = models.ForeignKey(Row, models.CASCADE, limit_choices_to={"name": "name"})
            age = models.IntegerField()
            height = models.IntegerField()

            class Meta:
                verbose_name = "age"
                ordering = ["row__name", "-age"]
                unique_together = [("row", "age")]
                indexes = [
                    models.Index(fields=["row", "-age"]),
                    models.Index(F("age") * 2, name="age", condition=Q(name="age")),
                ]
                constraints = [
                    models.CheckConstraint(condition=Q(age__gte=0, height__gte=F("age")), name="c")
                ]


        class OldTree(Tree):
            class Meta:
                proxy = True
                get_latest_by = "age"
    """,
    "press/__init__.py": "",
    "press/migrations/__init__.py": "",
    "press/models.py": """
        from django.db import models


        class Batch(models.Model):
            tree = models.ForeignKey("orchard.Tree", models.CASCADE)
            rows = models.ManyToManyField("orchard.Row")

            class Meta:
                ordering = ["tree__age"]
                indexes = [models.Index(fields=["tree"])]
    """,
    "fill.py": """
        from django.contrib.auth.models import Permission, User
        from orchard.models import Row, Tree
        from press.models import Batch

        row = Row.objects.create(name="north")
        tree = Tree.objects.create(name="pippin", row_id=row.pk, age=3, height=4)
        Batch.objects.create(tree=tree).rows.add(row)
        User.objects.create().user_permissions.add(Permission.objects.get(codename="add_row"))
    """,
    "report.py": """
        from django.contrib.auth.models import User
        from orchard.models import Row

        assert User.objects.get().has_perm("orchard.add_row")
        tree = Row.objects.get(batch__tree__age=3).tree_set.get()
        print(tree.name, tree.age, tree.row.name, tree.batch_set.count())
    """,
}
RENAMES = [
    ("Tree.age", "years"),
    ("Named.name", "title"),
    ("Tree.row", "line"),
    ("Row", "Terrace"),
    ("Batch", "Pressing"),
]


async def test_renamed_fields_and_models_are_migrated(write, installed):
    root, admin = write(PROJECT), installed("django-admin")

    def manage(*arguments):
        environment = os.environ | {"PYTHONPATH": ".", "DJANGO_SETTINGS_MODULE": "conf"}
        done = subprocess.run(
            [admin, *arguments], cwd=root, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def call(*commands):
        calls = [f"call_command({command}, verbosity=0)" for command in commands]
        return "; ".join(["from django.core.management import call_command", *calls])

    manage("makemigrations")
    manage("shell", "-c", call("'migrate'") + "; import fill")
    ops = [{"op": "rename", "target": target, "name": name} for target, name in RENAMES]
    changes = await apply_batch(genome_of(root), {"ops": ops}, NoCheckers(), 60)
    assert not changes.undecided
    assert all(c.before is None for path, c in changes.files.items() if "migrations" in path)
    write(changes.overlays)
    manage("makemigrations", "--check", "--dry-run", "--noinput")
    printed = manage("shell", "-v0", "-c", call("'migrate'") + "; import report")
    assert printed == "pippin 3 north 1\n"

    (root / "data.db").unlink()
    printed = manage("shell", "-v0", "-c", call("'migrate'") + "; import fill, report")
    assert printed == "pippin 3 north 1\n"

    ops = [{"op": "rename", "target": "Tree", "name": "Plant"}]
    with pytest.raises(BadInput, match="is a base of another model"):
        await apply_batch(genome_of(root), {"ops": ops}, NoCheckers(), 60)
