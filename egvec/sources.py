"""What users give as input: files, folders, standard input, or from Python the text itself."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from egvec.errors import InputError
from egvec.files import display_name, read_bytes

Source = str | Path
_SUFFIXES = (".mlir", ".mlirbc", ".ll", ".bc", ".ptx")
_C_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")


class File(NamedTuple):
    path: Path
    relative: Path  # Where its result goes within an output folder.


def listed(sources: Source | Iterable[Source]) -> list[Source]:
    return [sources] if isinstance(sources, str | os.PathLike) else list(sources)


def path_of(source: Source) -> Path | None:
    """None for text. Code has a line break, a bracket or a `%` in it, and a string that names a file rarely does."""
    if isinstance(source, str) and (not source or re.search(r"[\n({%]", source)) and not os.path.isfile(source):
        return None
    return Path(source)


def is_c(name: Source) -> bool:
    """Whether a file of that name is C or C++. A folder's are not taken, as each may need flags of its own."""
    return str(name).lower().endswith(_C_SUFFIXES)


def named_bytes(source: Source) -> tuple[str, bytes]:
    if path := path_of(source):
        return display_name(path), read_bytes(path)
    return "<text>", str(source).encode(errors="replace")


def files_in(paths: Iterable[Path], output: Path | None = None) -> list[File]:
    """The files themselves, and each folder's files of code at any depth, but for those in an `output` within."""
    found = []
    for path in dict.fromkeys(paths):
        if str(path) == "-" or not path.is_dir():
            found.append(File(path, Path("stdin.mlir" if str(path) == "-" else path.name)))
            continue
        inside = [file for file in sorted(path.rglob("*")) if file.suffix.lower() in _SUFFIXES and file.is_file()]
        if output and _is_within(output, path):
            inside = [file for file in inside if not _is_within(file, output)]
        # macOS leaves a ._NAME of metadata beside each file in an archive.
        if not (inside := [file for file in inside if not file.name.startswith("._")]):
            raise InputError(f"{path}: this folder holds no .mlir, .ll or .ptx file")
        found += [File(file, file.relative_to(path)) for file in inside]
    return found


def _is_within(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(folder)) in Path(os.path.realpath(path)).parents
