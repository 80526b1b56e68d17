"""A reading plan: every setting that a file is read by, how each is known, and the questions still open."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rivertemp_pipeline.readers.options import BY_HEADING, ReadOptions

Basis = Literal["stated", "detected", "assumed", "open"]  # by the user, by the file, by default, or not yet
Key = str | tuple[str, str]  # a setting, or a setting and a heading


class Part(NamedTuple):
    value: Any
    basis: Basis
    choices: str = ""  # of an open question


@dataclass
class Plan:
    """Inference fills it in, and changes nothing else. Reading takes only its `settings`."""

    name: str
    stated: ReadOptions
    parts: dict[Key, Part] = field(default_factory=dict)
    questions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was assumed or left out, for the user
    unrelated: bool = False  # nothing shows that the table is a record at all

    @classmethod
    def start(cls, name: str, stated: ReadOptions) -> "Plan":
        given = {key: getattr(stated, key) for key in ReadOptions.model_fields if key not in BY_HEADING}
        if (day_first := given.pop("day_first")) is not None and not stated.date_format:
            given["date_format"] = "dmy" if day_first else "mdy"
        return cls(name, stated, {key: Part(v, "stated") for key, v in given.items() if v not in (None, ())})

    def copy(self, name: str = "") -> "Plan":
        return Plan(name or self.name, self.stated, dict(self.parts), [*self.questions], [*self.notes])

    def get(self, key: Key) -> Any:
        return self.parts[key].value if key in self.parts else None

    def choose(self, key: Key, value: Any, basis: Basis = "detected") -> Any:
        """Sets a part unless it is stated, chosen or asked already. Returns the value that holds."""
        self.parts[key] = self.parts.pop(key, Part(value, basis))
        return self.parts[key].value

    def ask(self, question: str, blanks: dict[Key, str]) -> None:
        """Leaves parts blank, each with its choices. No answer is filled in, as it might be pasted unread."""
        self.questions.append(question)
        self.parts |= {key: Part(None, "open", choices) for key, choices in blanks.items()}

    def settings(self) -> ReadOptions:
        values: dict[str, Any] = {key: part.value for key, part in self.parts.items() if isinstance(key, str)}
        for key in (key for key in self.parts if not isinstance(key, str)):
            values.setdefault(key[0], {})[key[1]] = self.get(key)
        return ReadOptions.model_construct(**values)


def open_questions(plans: Sequence[Plan]) -> str:
    """One message with all that is open in a file's tables, and the settings to fill in."""
    asked = {question: plan.name for plan in reversed(plans) for question in reversed(plan.questions)}
    blanks = {key: part for plan in plans for key, part in plan.parts.items() if part.basis == "open"}
    settings = dict.fromkeys(key if isinstance(key, str) else key[0] for key in blanks)
    options = (f"--{x.replace('_', '-')} {'HEADING=' * (x in BY_HEADING)}VALUE" for x in settings)
    lines = [f"{name}: {question}" for question, name in reversed(asked.items())][:40]
    if not blanks:
        return "\n".join(lines)
    lines.append(f"Fill in the blanks under the source in the study (rivertemp read {' '.join(options)}):")
    return "\n".join([*lines, *_yaml_lines(blanks)])


def as_yaml(plans: Sequence[Plan]) -> str:
    """The settings of a file, to paste under its source. Those that differ among its tables are left out."""
    parts, varying = {}, []
    for key in dict.fromkeys(key for plan in plans for key in plan.parts):
        by_name = not isinstance(key, str) and not re.fullmatch(r"column \d+", key[1])
        each = [plan.parts.get(key) for plan in plans if key in plan.parts or not by_name]
        if blank := next((part for part in each if part and part.basis == "open"), None):
            parts[key] = blank
        elif each[0] and all(part and part.value == each[0].value for part in each):
            parts[key] = each[0]
        else:
            varying.append(key if isinstance(key, str) else f"{key[0]} of {_scalar(key[1])}")
    left = [f"# Detected for each of the {len(plans)} tables: {', '.join(varying)}"] if varying else []
    return "".join(f"{line}\n" for line in [*_yaml_lines(parts), *left])


def _yaml_lines(parts: dict[Key, Part]) -> list[str]:
    def line(key: str, part: Part) -> str:
        value = "" if part.value is None else f" {_scalar(part.value)}"
        return f"{key}:{value}  # {part.choices or part.basis}"

    lines = []
    for setting in ReadOptions.model_fields:
        if setting in parts:
            lines.append(line(setting, parts[setting]))
        elif keys := [key for key in parts if not isinstance(key, str) and key[0] == setting]:
            lines += [f"{setting}:", *(line(f"  {_scalar(key[1])}", parts[key]) for key in keys)]
    return lines


def _scalar(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_scalar, value))}]"
    text = str(value).lower() if isinstance(value, bool) else str(value)
    is_word = re.fullmatch(r"(?i)(?!(?:null|true|false|yes|no|on|off)$)[a-z][\w/+-]*", text, re.ASCII)
    is_plain = is_word or not isinstance(value, str)
    return text if is_plain else json.dumps(text, ensure_ascii=not text.isprintable())
