"""The failure that tells an unrelated file from a broken one, and the wording that messages share."""

from collections.abc import Iterable

import numpy as np

from rivertemp_pipeline.errors import RivertempError

# Notes that begin so are true of most files, and a build does not repeat them.
ROUTINE_NOTES = ("columns not read", "skipped, above the header", "skipped, of other stations")
_MOST_LISTED = 30


class UnrecognisedError(RivertempError):
    """The file holds no record that we know: it may be unrelated, rather than broken."""


class OpenQuestions(RivertempError):
    """The file could mean several things, and the settings do not say which."""


def coarse(name: str) -> RivertempError:
    return RivertempError(f"{name} holds monthly or yearly values; export daily or finer data instead")


def setting(key: str, value: str) -> str:
    """How to give a setting, in a study and on the command line."""
    return f"`{key}: {value}` on the source (rivertemp read --{key.replace('_', '-')} {value})"


def mapping(heading: str, value: str) -> str:
    return f"`columns: {{{heading!r}: {value}}}` (rivertemp read --columns {f'{heading}={value}'!r})"


def quoted(text: str) -> str:
    """A cell or heading, cut short, with control characters spelt out."""
    return repr(text if len(text) <= 70 else text[:67] + "...")


def listed(texts: Iterable[str]) -> str:
    rest = f" and {extra} more" if (extra := len(every := list(texts)) - _MOST_LISTED) > 0 else ""
    return ", ".join(map(quoted, every[:_MOST_LISTED])) + rest


def skipped(why: str, lines: Iterable[int]) -> list[str]:
    """A note such as `skipped, without a date: lines 2-4, 9`, or none if there are no lines."""
    if not len(numbers := np.unique(np.asarray(lines, dtype=int))):
        return []
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1)[:10] + 1)
    spans = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:10])
    rest = f" and {len(runs[10])} more" if len(runs) > 10 else ""
    return [f"skipped, {why}: line{'s' * (len(numbers) > 1)} {spans}{rest}"]
