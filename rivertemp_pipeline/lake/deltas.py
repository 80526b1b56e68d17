"""An earlier version of a file, written as its differences from a later one."""

import gzip
import json
from dataclasses import dataclass
from io import BytesIO
from zlib import error as ZlibError


@dataclass(frozen=True)
class Delta:
    """Gzipped JSON, so that a person can undo it without rivertemp."""

    base: str  # the later version's path
    pieces: list[list[int] | str]  # [start, stop] in the base's bytes, or bytes as Latin-1 text

    @classmethod
    def between(cls, old: bytes, new: bytes, base: str) -> "Delta":
        """It compares lines, in time that grows with the two sizes alone."""
        if new.startswith(old):
            return cls(base, [[0, len(old)]])
        starts, place = dict[int, int](), 0
        for line in BytesIO(new):
            starts.setdefault(hash(line), place)
            place += len(line)
        pieces: list[list[int] | str] = []
        for line in BytesIO(old):
            if pieces and isinstance(last := pieces[-1], list) and new.startswith(line, last[1]):
                last[1] += len(line)
            elif (start := starts.get(hash(line))) is not None and new.startswith(line, start):
                pieces.append([start, start + len(line)])
            else:
                pieces.append(line.decode("latin-1"))
        return cls(base, pieces)

    @property
    def shared(self) -> int:
        """How many of its bytes come from the base."""
        return sum(piece[1] - piece[0] for piece in self.pieces if isinstance(piece, list))

    def applied_to(self, new: bytes) -> bytes:
        return b"".join(p.encode("latin-1") if isinstance(p, str) else new[p[0] : p[1]] for p in self.pieces)

    def to_bytes(self) -> bytes:
        return gzip.compress(json.dumps(vars(self)).encode(), mtime=0)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Delta | None":
        """None if it is damaged."""
        try:
            return cls(**json.loads(gzip.decompress(data)))
        except (OSError, EOFError, ZlibError, ValueError, TypeError):
            return None
