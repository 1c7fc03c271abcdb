"""Has clang leave its IR in a folder, as it is once it has been simplified and before any loop is vectorized."""

from collections.abc import Sequence
from pathlib import Path

FIRST_VERSION = 18


def dump_options(folder: Path, options: Sequence[str]) -> list[str]:
    """The pass that is named runs once, on the whole module. ThinLTO's first half ends before the usual one."""
    last = "canonicalize-aliases" if "-flto=thin" in options else "rpo-function-attrs"
    return ["-mllvm", f"-print-after={last}", "-mllvm", f"-ir-dump-directory={folder}"]
