"""The history of each inbox and file: all that the lake has taken from one path.

A listing is named by study, station and label, and holds only what its settings let in. A history is
named by the path alone, so no change of a name or a setting takes a file from it or gives it to another.
"""

import glob
import json
import os
import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import Lake, hash_in, short_hash
from rivertemp_pipeline.sources.protocol import RawFile

HISTORY = "_history"


@dataclass(frozen=True)
class History:
    path: str  # an inbox's folder, or a file's path or pattern
    study: str  # this and the next three are as at the last collection, and serve to recognize a move
    station: str
    lake: str | None = None  # its root; None, like the next, in a history that was made from a listing
    study_folder: str | None = None
    accumulates: bool = True  # its source reads the files that have left the path
    files: Sequence[RawFile] = ()  # where two overlap, the first is preferred
    moved: bool = False  # another path has its files now
    may_follow: Sequence[str] = ()  # paths that fell out of use when this one came into use

    @cached_property
    def from_lake(self) -> str | None:
        return _relative(self.path, self.lake)

    @cached_property
    def from_study(self) -> str | None:
        return _relative(self.path, self.study_folder)

    @cached_property
    def is_gone(self) -> bool:
        return not matching(self.path)


def matching(pattern: str) -> list[Path]:
    """What lies at a path. The study's own folder may have brackets in its name, so only * is a wildcard."""
    return [Path(path) for path in sorted(glob.glob(glob.escape(pattern).replace("[*]", "*")))]  # noqa: PTH207


def note_path(path: str) -> str:
    return f"{HISTORY}/{short_hash(os.fsencode(path))}.json"


def load(lake: Lake, path: str) -> History | None:
    history = _read(lake, note_path(path))
    return None if history is None or history.moved else history


def load_all(lake: Lake) -> dict[str, History]:
    found = filter(None, (_read(lake, note) for note in lake.files(HISTORY)))
    return {history.path: history for history in found}


def save(lake: Lake, history: History) -> None:
    fields = {name: getattr(history, name) for name in History.__dataclass_fields__}
    lake.put(note_path(history.path), json.dumps(fields, default=vars).encode())


def merged(*lists: Iterable[RawFile]) -> list[RawFile]:
    """The files of all the lists in order, each once."""
    files: dict[str, RawFile] = {}
    for file in (file for each in lists for file in each):
        files.setdefault(file.path, file)
    return list(files.values())


def start(lake: Lake, wanted: Sequence[History], known: dict[str, History]) -> None:
    """Give each of a study's paths a history: that of the path which it surely moved from, or a new one."""
    new = {each.path: each for each in wanted if each.path not in known or known[each.path].moved}
    moves = find_moves(list(new.values()), unused(known, wanted))
    taken = {old.path for old in moves.values()}
    left = [old for old in unused(known, wanted) if old.path not in taken]
    stations = {each.station for each in wanted}
    for path, history in new.items():
        if old := moves.get(path):
            save(lake, replace(history, files=old.files))
            save(lake, replace(old, files=(), moved=True))
        else:
            doubtful = [old.path for old in left if _may_precede(old, history, stations)]
            save(lake, replace(history, may_follow=doubtful))


def unused(known: dict[str, History], wanted: Sequence[History]) -> list[History]:
    paths = {each.path for each in wanted}
    return [old for old in known.values() if old.files and old.path not in paths]


def find_moves(new: Sequence[History], old: Sequence[History]) -> dict[str, History]:
    """By new path, the history that it continues. A path that was merely corrected continues none."""
    moves: dict[str, History] = {}
    free = sorted(old, key=lambda history: len(history.path))
    # An old listing is matched by the end of its path, so the longest ends choose first.
    for rule in (_moved_with_the_lake, _moved_with_the_study, _renamed):
        for history in sorted(new, key=lambda history: -len(history.path)):
            if history.path not in moves and (found := next((o for o in free if rule(o, history)), None)):
                moves[history.path] = found
                free.remove(found)
    return moves


def _moved_with_the_lake(old: History, new: History) -> bool:
    """A copy under new names may be another river's project, unless it still has one of the old files."""
    same_names = (old.study, old.station) == (new.study, new.station)
    return _beside_the_lake(old, new) and (
        same_names or old.is_gone or any(_lies_in(new, file) for file in reversed(old.files))
    )


def _beside_the_lake(old: History, new: History) -> bool:
    """Whether it lies beside the lake as the old path did, before the lake was moved or copied."""
    if old.lake is not None:
        return old.from_lake is not None and old.from_lake == new.from_lake
    if not (new.lake and new.from_lake and _ends_with(old.path, new.from_lake)):
        return False
    # A listing does not say where its lake was. After a copy, the original is still there.
    original = posixpath.normpath(f"{old.path}/{_relative(new.lake, new.path)}")
    return original != new.lake and Path(original, old.study, "raw").is_dir()


def _moved_with_the_study(old: History, new: History) -> bool:
    return old.study == new.study and _same_from_study(old, new) and old.is_gone


def _renamed(old: History, new: History) -> bool:
    """Whether the old inbox is gone, and its latest log lies in the new one."""
    is_inbox = os.path.isdir(new.path)  # noqa: PTH112
    return is_inbox and old.accumulates and old.is_gone and _lies_in(new, old.files[-1])


def _lies_in(history: History, file: RawFile) -> bool:
    """Whether a file is at this path, under its name and unchanged."""
    folder = Path(history.path) if os.path.isdir(history.path) else Path(history.path).parent  # noqa: PTH112
    found = folder / file.name
    readable = os.path.isfile(found) and os.access(found, os.R_OK)  # noqa: PTH113
    return readable and short_hash(found.read_bytes()) == hash_in(file.path)


def _same_from_study(old: History, new: History) -> bool:
    if new.from_study is None or old.study_folder is not None:
        return new.from_study is not None and old.from_study == new.from_study
    return _ends_with(old.path, new.from_study) and not old.path.startswith(f"{new.study_folder}/")


def _may_precede(old: History, new: History, stations: set[str]) -> bool:
    if _beside_the_lake(old, new):
        return True
    if old.study != new.study:
        return _same_from_study(old, new) and old.is_gone
    return old.station == new.station or old.station not in stations


def _ends_with(path: str, relative: str) -> bool:
    return path.endswith("/" + relative.rpartition("../")[2])


def _relative(path: str, folder: str | None) -> str | None:
    return None if folder is None or "://" in folder else posixpath.relpath(f"/{path}", f"/{folder}")


def _read(lake: Lake, note: str) -> History | None:
    try:
        fields = json.loads(lake.file(note).read_bytes())
        return History(**fields | {"files": [RawFile(**file) for file in fields["files"]]})
    except FileNotFoundError:
        return None
    except (ValueError, TypeError, KeyError):
        raise RivertempError(
            f"{lake.root / note}, the history of an inbox or a file, is damaged; restore it from a backup, "
            "or delete it to start again from the files that the last build used"
        ) from None
