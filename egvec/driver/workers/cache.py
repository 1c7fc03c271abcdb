"""Results on disk, one file each. A file appears whole or not at all, and one that fails its checksum is a miss."""

import hashlib
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from egvec.errors import InputError
from egvec.files import PACKAGE, shipped, write_text

FORMAT = 1
_ENGINES = ("egglog", "z3-solver", "iree-base-compiler", "numpy", "highspy")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@cache
def build() -> str:
    """Tells apart any two installations that might give different results."""
    from importlib.metadata import version  # It is slow to load, and a worker has no need of it.

    sources = [*sorted(PACKAGE.rglob("*.py")), *sorted(shipped("rules").rglob("*.egg"))]
    code = hashlib.sha256(b"\0".join(path.read_bytes() for path in sources)).hexdigest()
    return digest(code, sys.version_info[:2], *map(version, _ENGINES))


class Cache:
    def __init__(self, folder: bool | str | Path) -> None:
        if folder is True:
            folder = os.environ.get("EGVEC_CACHE_DIR") or user_cache_path("egvec")
        self.root = Path(folder).absolute() if folder else None
        self.trouble = ""  # Why a result could not be kept. That slows the next run, and no more.

    def _path(self, key: str) -> Path | None:
        if not self.root:
            return None
        name = digest(build(), key)
        return self.root / f"v{FORMAT}" / name[:2] / name[2:]

    def get(self, key: str) -> str | None:
        # A pipe or a device in an entry's place would never end.
        with suppress(OSError, ValueError):
            if (path := self._path(key)) and path.is_file():
                checksum, _, text = path.read_bytes().decode().partition("\n")
                return text if checksum == digest(path.name, text) else None
        return None

    def put(self, key: str, text: str) -> None:
        try:
            if (path := self._path(key)) and (path.is_file() or not path.exists()):
                write_text(path, f"{digest(path.name, text)}\n{text}")
        except InputError as error:
            self.trouble = str(error)
