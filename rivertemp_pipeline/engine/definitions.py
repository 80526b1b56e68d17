"""Split a module's source into its top-level definitions, each with a hash and the names that it uses."""

import ast
import importlib.util
import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rivertemp_pipeline.lake.disk import write_whole
from rivertemp_pipeline.lake.record import sha256

ALWAYS = ""  # the name of the statements that define nothing, which count with every definition
NOT_HASHED = ("ctx", "kind", "type_comment")
HINTS = ("annotation", "returns")
_OWN_SOURCE = Path(__file__).read_bytes()


class Definitions(NamedTuple):
    source: str  # the SHA-256 of the file itself
    hashes: dict[str, str]  # by name. Comments, docstrings, layout and a function's type hints do not count.
    uses: dict[str, list[str]]  # by name, in full: "package.module.name.attribute"


def definitions(module: str, file: Path) -> Definitions:
    """Parsing is slow beside a build with nothing to do, so the result is kept beside Python's bytecode."""
    source = file.read_bytes()
    key = sha256(_OWN_SOURCE + module.encode() + source)
    cached = Path(importlib.util.cache_from_source(str(file))).with_suffix(".definitions.json")
    with suppress(OSError, ValueError, KeyError):
        return Definitions(*json.loads(cached.read_bytes())[key])
    found = _parse(module, module if file.name == "__init__.py" else module.rpartition(".")[0], source)
    with suppress(OSError):
        write_whole(cached, json.dumps({key: found}).encode(), sync=False)
    return found


def _parse(module: str, package: str, source: bytes) -> Definitions:
    texts, names = defaultdict[str, list[str]](list), defaultdict[str, set[str]](set)
    imports: dict[str, dict[str, str]] = defaultdict(dict)
    for statement in ast.parse(source).body:
        for name in _defined(statement):
            reader = _Reader(package, imports[name])
            texts[name].append(reader.text(statement))
            names[name] |= reader.names
            # `@f.register` and `@overload(f)` add to f, which does not name them.
            for part in (p for d in getattr(statement, "decorator_list", ()) for p in ast.walk(d)):
                if isinstance(part, ast.Name):
                    names[part.id].add(name)
    everything = [target for alias, target in imports[ALWAYS].items() if alias.startswith("*")]
    uses = {}
    for name in texts:
        scope = imports[ALWAYS] | {own: f"{module}.{own}" for own in texts} | imports[name]
        split = (used.partition(".") for used in names[name])
        uses[name] = sorted({scope[first] + dot + rest for first, dot, rest in split if first in scope})
    # An imported name stands for what it was imported from, as in a package's __init__.
    uses = {alias: [target] for alias, target in imports[ALWAYS].items()} | uses
    uses[ALWAYS] = uses.get(ALWAYS, []) + everything
    hashes = {name: sha256(text.encode())[:16] for name in texts if (text := "".join(texts[name]))}
    return Definitions(sha256(source), hashes, uses)


def _defined(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.Assign(targets=[target]):
            parts = target.elts if isinstance(target, ast.Tuple) else [target]
            return [part.id if isinstance(part, ast.Name) else ALWAYS for part in parts]
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
            return []
    return [ALWAYS]


class _Reader:
    """Writes a statement in one plain form, and notes its imports and the dotted names in it."""

    def __init__(self, package: str, imports: dict[str, str]) -> None:
        self.package, self.imports, self.names = package, imports, set[str]()

    def text(self, node: object) -> str:
        match node:
            case list():
                return ",".join(filter(None, map(self.text, node)))
            case ast.Expr(value=ast.Constant()) | ast.Pass() | None:
                return ""
            case ast.Import() | ast.ImportFrom():
                self._note_import(node)
                return ""
            case ast.If(test=ast.Name(id="TYPE_CHECKING")):
                return self.text(node.body)
            case ast.Name() | ast.Attribute() if dotted := _dotted(node):
                self.names.add(dotted)
                return dotted
            case ast.Constant():
                return repr(node.value)
            case ast.AST():
                fields = {name: self.text(part) for name, part in ast.iter_fields(node)}
                # A function's hints are followed, since they name the classes whose methods it calls.
                hints = () if isinstance(node, ast.AnnAssign) else HINTS
                self.names.update(fields[name].strip("'") for name in hints if fields.get(name))
                kept = (f"{k}={v}" for k, v in fields.items() if v and k not in (*NOT_HASHED, *hints))
                return f"{type(node).__name__}({','.join(kept)})"
        return repr(node)

    def _note_import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                first = alias.name.partition(".")[0]
                self.imports[alias.asname or first] = alias.name if alias.asname else first
                continue
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), self.package)
            if alias.name == "*":
                self.imports[f"*{origin}"] = origin
            else:
                self.imports[alias.asname or alias.name] = f"{origin}.{alias.name}"


def _dotted(node: ast.expr) -> str | None:
    if isinstance(node, ast.Attribute):
        return (start := _dotted(node.value)) and f"{start}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None
