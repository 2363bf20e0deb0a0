"""List the files that are not source, but may refer to code: settings, documents and templates."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple


class Referrer(NamedTuple):
    """One format of such files. It is indexed only in a project that has code in its family."""

    paths: re.Pattern[str]
    family: str
    reader: str
    """The `module:function` in `extract.rules.sets` that is given the file as a `Document`."""


REFERRERS: tuple[Referrer, ...] = ()


def readers_of(path: str) -> list[str]:
    return [referrer.reader for referrer in REFERRERS if referrer.paths.search(path)]


def referrers_among(paths: Iterable[str], families: Collection[str]) -> Iterator[str]:
    searches = [referrer.paths.search for referrer in REFERRERS if referrer.family in families]
    return (path for path in paths if any(search(path) for search in searches))
