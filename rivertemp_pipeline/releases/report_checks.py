"""Check a release's report. Only `changed_words` depends on the code that wrote it."""

import base64
import html
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import zip_longest

import numpy as np

from rivertemp_pipeline.publishing import numbers
from rivertemp_pipeline.releases.release import Release
from rivertemp_pipeline.releases.verdict import Finding

FINDINGS = re.compile(r'<ul class="findings">(.*?)</ul>', re.DOTALL)
IMAGE = re.compile(r'<img src="data:image/svg\+xml;base64,([^"]*)"[^>]*? title="([^"]*)"')
INLINE = re.compile(r"</?[ab]\b[^>]*>")
UNSEEN = re.compile(r"<(style|script)>.*?</\1>", re.DOTALL)
FIGURE_IN_WORDS = re.compile(r"\d+\.\d+|\d+(?=\s?(?:°C|%))")
INTERVALS = {"80", "90"}  # as in "the 90 % interval"


def words(markup: str) -> str:
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", INLINE.sub("", markup))).split())


def opening(page: str) -> str:
    """The HTML of the sentences that the report starts with."""
    return "".join(FINDINGS.findall(page))


def misprints(release: Release, damaged: Collection[str]) -> Iterator[Finding]:
    """The numbers and images of the report that are not those of the release's tables and figures."""
    shown: dict[str, set[tuple[str, str]]] = {}
    for number, text in release.printed_numbers():
        shown.setdefault(numbers.table_of(number), set()).add((number, text))
    paths = release.manifest.table_paths
    for name, cells in shown.items():
        if paths.get(name) not in damaged:
            values = release.values(paths[name], [number for number, _ in cells]) if name in paths else {}
            for number, text in sorted(cells):
                if not numbers.agrees(text, values.get(number, np.nan)):
                    true = values.get(number, "in no table")
                    yield Finding(f"the report prints {text} for {number}, which is {true}", [number])
    for image, path in IMAGE.findall(release.page()):
        figure = release.read(path) if path in release.manifest.files and path not in damaged else b""
        if path not in damaged and image != base64.b64encode(figure).decode():
            yield Finding(f"the report shows another image than {path}")


def loose_figures(release: Release, again: str) -> Iterator[Finding]:
    """Figures in the opening sentences that are no cell of a table. No version of the report writes any.

    `again` is today's report. What it says too, or the study does, is a name or a setting.
    """
    elsewhere = words(numbers.PRINTED_NUMBER.sub("", opening(again))) + json.dumps(release.manifest.study)
    known = INTERVALS | set(FIGURE_IN_WORDS.findall(elsewhere))
    for line in opening(release.page()).splitlines():
        found = FIGURE_IN_WORDS.findall(words(numbers.PRINTED_NUMBER.sub("…", line)))
        if loose := [figure for figure in found if figure not in known]:
            yield Finding(
                f"the report says {loose[0]}, which is not a number in any table: '{words(line)[:400]}'"
            )


def changed_words(page: str, again: str) -> Finding:
    """How a report differs from today's. It quotes the first line that reads differently."""
    pairs = zip_longest(_seen(page), _seen(again), fillvalue="")
    unlike = next(((theirs, ours) for theirs, ours in pairs if theirs != ours), None)
    ids = Counter(numbers.report_numbers(again)) - Counter(numbers.report_numbers(page))
    how = (
        "it has '{:.400}' in place of '{:.400}'".format(*unlike) if unlike else "its markup or images differ"
    )
    return Finding(f"the report is not what its tables give: {how}", list(dict(ids.keys())))


def _seen(page: str) -> Iterator[str]:
    return filter(None, map(words, UNSEEN.sub("", page).splitlines()))
