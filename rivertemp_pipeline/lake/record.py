"""The record of what made a file. Skipping fresh work, resuming and the audit all read it."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from pydantic import BaseModel


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def to_json(value: Any) -> bytes:
    return json.dumps(value, indent=1, sort_keys=True, ensure_ascii=False, default=_plain).encode()


def _plain(value: Any) -> Any:
    return value.model_dump(mode="json") if isinstance(value, BaseModel) else str(value)


@dataclass(frozen=True)
class Check:
    """A finding that is worth knowing. One that must stop a file raises CheckError instead."""

    name: str
    passed: bool
    message: str


@dataclass(frozen=True)
class Provenance:
    stage: str
    station: str | None = None
    inputs: Mapping[str, str] = field(default_factory=dict)  # the SHA-256 of each file read, by its path
    settings: Mapping[str, Any] = field(default_factory=dict)
    code: str = ""  # a hash of its logic, which decides whether the file is stale
    source: str = ""  # a hash of the exact source of that code, comments and all
    run: str | None = None  # the Dagster run
    raw: Mapping[str, str] = field(default_factory=dict)  # the raw files that a listing brought in
    facts: Mapping[str, Any] = field(default_factory=dict)  # what can be told without opening the file
    checks: Sequence[Check] = ()


@dataclass(frozen=True, kw_only=True)
class Record(Provenance):
    path: str
    sha256: str
    size: int
    modified: float  # the file's own time stamp: while it stands, the file need not be hashed again
    made_at: str
    libraries: Mapping[str, str]

    @property
    def parents(self) -> dict[str, str]:
        return {**self.inputs, **self.raw}

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Record":
        return cls(**{**fields, "checks": tuple(Check(**check) for check in fields["checks"])})
