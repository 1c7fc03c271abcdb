"""Finds a cost model by name or path, and merges it with those that it extends."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from egvec.errors import InputError
from egvec.files import read_text, shipped
from egvec.target.backends import family_of
from egvec.target.model import Target
from egvec.target.schema import FORMAT, Model, check_key, suggestion

Table = dict[str, Any]
NATIVE = "native"  # Stands for whichever shipped model suits this machine's CPU.


@cache
def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("costmodels").glob("*.toml"))}


def load_target(name: str, is_whole: bool = False) -> Target:
    """By the name of a chip or of a shipped model, or by a path. `is_whole` keeps the rows that a chip lacks."""
    path = _find(name, Path())
    try:
        return Target(Model.model_validate(_merged(path, (), "" if is_whole else name.lower())))
    except ValidationError as invalid:
        error = invalid.errors()[0]
        keys = [str(key) for key in error["loc"]]
        cause = "unknown key" if error["type"] == "extra_forbidden" else error["msg"].removeprefix("Value error, ")
        raise _error(path, keys, cause) from None


def model_files(name: str) -> list[Path]:
    """The file of a model, and those of the models that it extends."""
    if name.lower() == NATIVE:
        return list(shipped_models().values())
    load_target(name)  # It refuses a chain that is broken or has no end.
    paths = [_find(name, Path())]
    while (base := _parse(paths[-1]).get("extends")) is not None:
        paths.append(_find(str(base), paths[-1].parent))
    return paths


def _find(name: str, folder: Path) -> Path:
    models = shipped_models()
    if family := family_of(name.lower()):
        return models[family.model]
    if name.lower() in models:
        return models[name.lower()]
    if name.lower().endswith(".toml") or (folder / name).is_file():
        return folder / name
    aliases = {alias: path for path in models.values() for alias in _parse(path).get("aliases", [])}
    if name.lower() in aliases:
        return aliases[name.lower()]
    hint = suggestion(name.lower(), [*models, *aliases]) or f"; the targets are {', '.join(models)}"
    raise InputError(f"unknown target '{name}'{hint}")


def _parse(path: Path) -> Table:
    try:
        return tomllib.loads(text := read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        if not (place := re.search(r" \(at line (\d+), column (\d+)\)$", str(error))):
            raise InputError(f"{path}: {error}") from None
        cause, line = str(error)[: place.start()], text.split("\n")[int(place[1]) - 1]
        if line.startswith("```"):
            cause += " (a Markdown fence is not part of the file)"
        if "\N{NO-BREAK SPACE}" in line:
            cause += " (the line holds a no-break space)"
        raise InputError(f"{path}:{place[1]}:{place[2]}: {cause}") from None


def _error(path: Path, keys: list[str], cause: str) -> InputError:
    """Points at the line that holds the keys, as far as the file has them."""
    text, offset = read_text(path), 0
    for key in keys:
        if found := re.compile(rf"(?m)(?:^|[\[.{{,])[ \t]*\"?{re.escape(key)}\"?[ \t]*[=\].]").search(text, offset):
            offset = found.end() - 1
    line = text.count("\n", 0, offset) + 1
    return InputError(f"{path}:{line}: {'.'.join(keys)}: {cause}" if keys else f"{path}:{line}: {cause}")


def _merged(path: Path, children: tuple[Path, ...], name: str) -> Table:
    """`name` is what the file was found by."""
    own = _parse(path)
    if (given := own.get("format")) != FORMAT:
        fault = "the file is empty" if not own else "it is missing" if given is None else f"it is {given!r}"
        raise _error(path, ["format"], f"{fault}, and this release reads cost models of `format = {FORMAT}`")
    parent: Table = {}
    if (base := own.pop("extends", None)) is not None:
        try:
            found = _find(str(base), path.parent)
        except InputError as error:
            raise _error(path, ["extends"], str(error)) from None
        if found.resolve() in (*children, path.resolve()):
            raise _error(path, ["extends"], "the model extends itself")
        parent = _merged(found, (*children, path.resolve()), str(base).lower())
    _cite(path, own, parent)
    model = _merge(parent | {"name": path.stem, "aliases": [], "description": ""}, own)
    if family := family_of(name):
        model["name"], model["machine"]["chip"] = name, name
        model["ops"] = {key: price for key, price in model["ops"].items() if key.partition("-")[0] not in family.lacks}
    return model


def _cite(path: Path, own: Table, parent: Table) -> None:
    """Checks each key, and that each number of this file has a source: its own, or else the file's."""
    for table in ("ops", "sources"):
        if not isinstance(own.get(table, {}), dict):
            raise _error(path, [table], "should be a table")
    sources = {**parent.get("sources", {}), **own.get("sources", {})}
    if (default := own.pop("source", None)) is not None and str(default) not in sources:
        own.setdefault("sources", {})[path.stem] = sources[path.stem] = default
        default = path.stem
    entries = [(["ops", key], entry) for key, entry in own.get("ops", {}).items()]
    for keys, entry in entries + [([table], own[table]) for table in ("machine", "issue", "device") if table in own]:
        try:
            if keys[0] == "ops":
                check_key(keys[1])
            if not isinstance(entry, dict):
                raise ValueError("should be a table")
            if (source := entry.setdefault("source", default)) is None:
                raise ValueError("say where the numbers came from, with `source` here or at the top of the file")
            if str(source) not in sources:
                raise ValueError(f"the source '{source}' is not in [sources]")
        except ValueError as error:
            raise _error(path, keys, str(error)) from None


def _merge(parent: Table, child: Table) -> Table:
    merged = parent | child
    for key, value in child.items():
        if isinstance(value, dict) and isinstance(parent.get(key), dict):
            merged[key] = _merge(parent[key], value)
    return merged
