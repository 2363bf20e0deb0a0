"""What pytest and unittest collect, call and pass by name. `extract.fixtures` reads parameters."""

from empryo.genome.extract.facts import PYTEST_PLUGINS, Term
from empryo.genome.extract.rules.code import Found
from empryo.genome.extract.rules.embedded import module_term
from empryo.genome.extract.rules.sets.dotted_paths import add_path
from empryo.genome.extract.rules.vocabulary import (
    DOTTED,
    Argument,
    Arguments,
    Call,
    Defined,
    Keys,
    Modules,
    Outside,
    Part,
    Refers,
    Returns,
    RuleSet,
    Slot,
    Visits,
)

_NEAR_TESTS = r"(.*/)?(conftest\.py|test_[^/]*|[^/]*_tests?\.py|tests\.py|(tests?|testing)/.*)"
_TEST_CASES = tuple(
    f"{module}.{name}"
    for module, names in {
        "unittest": "TestCase IsolatedAsyncioTestCase",
        "django.test": "SimpleTestCase TestCase TransactionTestCase LiveServerTestCase",
        "rest_framework.test": "APITestCase",
    }.items()
    for name in names.split()
)
_SET_UP = (
    r"(setUp|tearDown|asyncSetUp|asyncTearDown)(Class|Module|TestData)?"
    r"|(setup|teardown)_(module|function|class|method)|load_tests|pytestmark"
)


class _Fixtures(Part):
    """The fixtures that a test at the place can request."""

    def member(self, found: Found, name: str) -> Term | None:
        classes = found.classes()
        return ("fixture", name, (classes[0].owner or "") if classes else "", "")


class _Requested(Part):
    def term(self, found: Found) -> Term | None:
        name = next(Argument(0, "argname").texts(found), None)
        return name and _Fixtures().member(found, name.text)


def _declare_plugins(found: Found) -> None:
    for text in Slot("value").texts(found):
        found.code.declare(PYTEST_PLUGINS, module_term(text.text))


def _read_setup(found: Found) -> None:
    """Read the entry points of the group `pytest11` in `setup.py`."""
    for group in Keys(Argument(keyword="entry_points")).nodes(found):
        if "pytest11" in found.code.syntax.text(group) and group.parent:
            for start, text in found.code.strings(group.parent.named_children[-1]):
                dotted = text.rpartition("=")[2].strip()
                add_path(found.code, start + text.rindex(dotted), dotted, "string")
                found.code.declare(PYTEST_PLUGINS, module_term(dotted))


def _is_autouse(found: Found) -> bool:
    return "autouse" in found.keywords and found.keywords["autouse"][1].type != "false"


def _collected(place: Defined, keeps: str, *bases: str) -> Outside:
    why = "the test runner collects it"
    return Outside(place, "test", why, by_name=bool(keeps), keeps=keeps, bases=bases)


def _hook(place: Defined) -> Outside:
    return Outside(place, "hook", "the test runner finds it by its name", by_name=True)


_PLUGINS = Defined("pytest_plugins", inside="")
_GET_FIXTURE = Call("*.getfixturevalue")

RULES = RuleSet(
    Refers(Call("*.usefixtures"), Arguments(), of=_Fixtures()),
    Refers(_GET_FIXTURE, Argument(0, "argname"), of=_Fixtures()),
    Refers(Call("*.lazy_fixture", "pytest_lazy_fixtures.lf"), Argument(0), of=_Fixtures()),
    Returns(_GET_FIXTURE, _Requested()),
    Visits(_PLUGINS, _declare_plugins),
    Visits(Call("setuptools.setup"), _read_setup),
    Refers(_PLUGINS, Slot("value"), of=Modules(), spelling=DOTTED),
    Refers(Call("pytest.importorskip"), Argument(0), Modules(), DOTTED, "label"),
    Outside(Call("*.fixture", when=_is_autouse), "autouse", "pytest runs it for every test"),
    Outside(Call("pytest.hookimpl"), "hook", "pytest calls it as a hook", by_name=True),
    _hook(Defined(r"pytest_\w+", kind="function|method")),
    _hook(Defined("pytest_plugins|collect_ignore(_glob)?", inside="", path=_NEAR_TESTS)),
    _hook(Defined(_SET_UP, path=_NEAR_TESTS)),
    _collected(Defined(r"test\w*", kind="function", inside="", path=_NEAR_TESTS), r"test\w*"),
    _collected(Defined(r"test\w*", kind="method", path=_NEAR_TESTS), r"test\w*"),
    _collected(
        Defined(r"test\w*", kind="method", path=f"(?!{_NEAR_TESTS}).*"), r"test\w*", *_TEST_CASES
    ),
    _collected(Defined(r"Test\w*", kind="class", path=_NEAR_TESTS), r"Test\w*"),
    _collected(Defined(kind="class", when=lambda found: "bases" in found.match), "", *_TEST_CASES),
)
