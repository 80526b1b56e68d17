"""The files of our own logger's pulls, put together as one log."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby

from rivertemp_pipeline.sources.inbox import whole_lines

OWN_LOG = re.compile(rb"\A# rivertemp logger file, format 1\n(?:#.*\n)*(time,.*\n)")


def dated_once(files: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
    """The files, less those records of our own logger that another pull gave a better time.

    A time that was chosen with --trust stands, and otherwise that of the latest pull. The logger's count
    of records says which that is, since the computer's clock may be what was wrong. A file's newest version
    is listed first.
    """
    kept, pulls = dict(enumerate(files)), []
    for place, (_, data) in kept.items():
        if (opening := OWN_LOG.match(data)) and opening[1].endswith(b",sequence\n"):
            notes = dict(re.findall(rb"# (\w+): (\w+)", opening[0]))
            rank = b"trusted" in notes or b"redated" in notes, notes.get(b"next", b"").zfill(10), -place
            pulls.append((rank, notes.get(b"log"), opening[0], place))
    times: dict[object, dict[bytes, bytes]] = {}  # by log, then by sequence number
    for _, log, head, place in sorted(pulls, key=lambda pull: pull[0], reverse=True):
        (name, data), standing = kept[place], times.setdefault(log, {})
        rows = whole_lines(data)[len(head) :].splitlines()
        dated = ((row, row.partition(b",")[0], row.rpartition(b",")[2]) for row in rows)
        own = [row for row, time, number in dated if not number or standing.setdefault(number, time) == time]
        if rows and not own:
            del kept[place]
        elif len(own) < len(rows):
            kept[place] = name, head + b"\n".join([*own, b""])
    yield from kept.values()


def joined(files: Iterable[tuple[str, bytes]], apart: Collection[str] = ()) -> Iterator[tuple[str, bytes]]:
    """Each run of our own logger's files as one, but for those named in `apart`.

    A pull every hour makes 8,760 files a year, and it is the number of files that takes time to read.
    """

    def header(file: tuple[str, bytes]) -> object:
        opening = OWN_LOG.match(file[1])
        return opening[1] if opening and file[0].lower() not in apart else object()

    for _, run in groupby(files, header):
        (name, first), *others = run
        rows = [OWN_LOG.sub(b"", whole_lines(data), 1).rstrip() for _, data in others]
        if rows:
            name, first = f"{name} to {others[-1][0]}", b"\n".join([whole_lines(first).rstrip(), *rows, b""])
        yield name, first
