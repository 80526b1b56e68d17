"""The failure that tells an unrelated file from a broken one, and the wording that messages share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rivertemp_pipeline.errors import RivertempError


class UnrecognisedError(RivertempError):
    """The file holds no record that we know: it may be unrelated, rather than broken."""


@contextmanager
def unrelated_unless(is_record: bool) -> Iterator[None]:
    """Bad dates or quotes make a record broken, but a README or a list of stations was never a record."""
    try:
        yield
    except RivertempError as error:
        raise (error if is_record else UnrecognisedError(str(error))) from None


def setting(key: str, value: str) -> str:
    """How to give a setting, in a study and on the command line."""
    return f"`{key}: {value}` on the source (rivertemp read --{key.replace('_', '-')} {value})"


def pair_setting(key: str, heading: str, value: str) -> str:
    return (
        f"`{key}: {{{heading!r}: {value}}}` on the source (rivertemp read --{key} {f'{heading}={value}'!r})"
    )


def quoted(text: str) -> str:
    """A cell or heading, cut short, with control characters spelt out."""
    return repr(text if len(text) <= 70 else text[:67] + "...")


def listed(texts: Iterable[str], most: int = 30) -> str:
    every = list(texts)
    rest = f" and {len(every) - most} more" if len(every) > most else ""
    return ", ".join(map(quoted, every[:most])) + rest
