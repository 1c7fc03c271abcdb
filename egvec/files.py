"""Reading users' files, finding the shipped data, and writing results whole or not at all."""

from __future__ import annotations

import codecs
import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from egvec.errors import InputError

MAX_BYTES = 256 << 20


def shipped(name: str) -> Path:
    """`rules` or `costmodels`: inside the wheel, or beside the package in a checkout."""
    package = Path(__file__).parent
    return package / "data" / name if (package / "data" / name).is_dir() else package.parent / name


def display_name(path: Path) -> str:
    return "<stdin>" if str(path) == "-" else str(path)


def read_text(path: Path) -> str:
    return decode(display_name(path), read_bytes(path))


def read_bytes(path: Path) -> bytes:
    """The content of a file, or of standard input for `-`."""
    name = display_name(path)
    if str(path) == "-" and sys.stdin is None:
        raise InputError(f"{name}: it is closed")
    try:
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
            data = None if path.is_file() and path.stat().st_size > MAX_BYTES else file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    if data is None or len(data) > MAX_BYTES:
        raise InputError(f"{name}: larger than the limit of {MAX_BYTES >> 20} MiB")
    return data


def decode(name: str, data: bytes) -> str:
    """The text, with Unix line ends and without a terminal's colours."""
    try:
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}:{line}: not UTF-8 text") from None
    return re.sub(r"\x1b\[[\d;]*+[mK]", "", text).replace("\r\n", "\n").replace("\r", "\n")


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_bytes(path: Path, data: bytes) -> None:
    try:
        if path.exists() and not path.is_file():  # A device or a pipe must not be replaced.
            path.write_bytes(data)
            return
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{os.getpid()}")
        try:
            draft.write_bytes(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from None


def check_outputs(outputs: Sequence[Path], inputs: Iterable[Path] = ()) -> None:
    """So that nothing is written unless all can be. None of the inputs may be overwritten."""
    import tempfile

    taken = {os.path.realpath(path): "it is an input" for path in inputs if os.path.isfile(path)}
    folders = {str(folder) for path in outputs for folder in Path(os.path.realpath(path)).parents}
    for path in outputs:
        real = Path(os.path.realpath(path))
        try:
            if path.exists() and not (path.is_file() or path.is_dir()):  # A device or a pipe.
                continue
            if why := "it is a folder" if real.is_dir() or str(real) in folders else taken.get(str(real)):
                raise InputError(f"{path}: cannot write: {why}")
            tempfile.TemporaryFile(dir=next(folder for folder in real.parents if folder.exists())).close()
        except OSError as error:
            raise InputError(f"{path}: cannot write: {error.strerror}") from None
        taken[str(real)] = "it is named for two outputs"
