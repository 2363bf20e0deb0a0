"""The names that Angular, Vue, React and the frameworks with a folder of routes look for."""

from empryo.genome.extract.rules.vocabulary import Defined, Outside, RuleSet

_METHODS = "GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS"
_SCRIPT = r"\.[cm]?[jt]sx?"


def _hook(framework: str, place: Defined) -> Outside:
    return Outside(place, "hook", f"{framework} finds it by its name", by_name=True)


def _export(framework: str, names: str, path: str) -> Outside:
    return _hook(framework, Defined(names, inside="", path=rf"(.*/)?(?:{path})"))


RULES = (
    RuleSet(
        _export(
            "SvelteKit",
            f"load|actions|prerender|ssr|csr|trailingSlash|entries|config|fallback|{_METHODS}",
            rf"\+(page|layout|server)(\.server)?{_SCRIPT}",
        ),
        _export("SvelteKit", r"handle\w*|init|reroute|transport", rf"src/hooks(\.\w+)?{_SCRIPT}"),
        _export("SvelteKit", "match", rf"src/params/\w+{_SCRIPT}"),
        _hook(
            "SvelteKit",
            Defined(
                "data|form|snapshot",
                inside="",
                path=r"(.*/)?\+(page|layout)[^/]*\.svelte",
                when=lambda found: (
                    found.definition and found.definition.statement.type == "export_statement"
                ),
            ),
        ),
        _export(
            "The router",
            r"generate(Metadata|StaticParams|Viewport)|metadata|viewport|revalidate|dynamic|runtime"
            rf"|{_METHODS}",
            rf"app/(.*/)?(page|layout|route){_SCRIPT}",
        ),
        _export(
            "The router",
            rf"get(StaticPaths|StaticProps|ServerSideProps)|prerender|{_METHODS}",
            "pages/.*",
        ),
        _hook("Astro", Defined("Props", inside="", path=r".*\.astro")),
        _hook(
            "Vue",
            Defined(
                r"data|setup|render|provide|(before)?([cC]reate|[mM]ount|[uU]pdate|[uU]nmount)(e?d)?"
                r"|(de)?activated|beforeDestroy|destroyed|errorCaptured|beforeRoute\w+",
                kind="method",
                inside="default",
                path=r".*\.vue",
            ),
        ),
    ),
    RuleSet(
        _hook("Angular", Defined(r"ng(On|Do|After)[A-Z]\w+|transform", kind="method")),
        imports=["@angular/core"],
    ),
    RuleSet(
        _hook(
            "React",
            Defined(
                r"render|component(Did|Will)\w+|shouldComponentUpdate|getDerivedStateFrom\w+"
                r"|getSnapshotBeforeUpdate",
                kind="method",
            ),
        ),
        imports=["react", "preact"],
    ),
)
