"""Has clang leave its IR in a folder, as it is once it has been simplified and before any loop is vectorized."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

FIRST_VERSION, _FIRST_TO_RESUME = 18, 22
_LAST = "rpo-function-attrs"


def dump_options(folder: Path, options: Sequence[str]) -> list[str]:
    """The pass that is named runs once, on the whole module. ThinLTO's first half ends before the usual one."""
    last = "canonicalize-aliases" if "-flto=thin" in options else _LAST
    return ["-mllvm", f"-print-after={last}", "-mllvm", f"-ir-dump-directory={folder}"]


def resume_options(version: int, run: Callable[[list[str]], bytes]) -> list[str]:
    """They skip the passes up to the one after which the IR was left. `run` gives what clang says with some options.

    The inliner's frame still runs, with all the passes in it skipped, as it sets up the analysis of globals.
    """

    def numbers(running: int) -> dict[str, int]:
        said = run(["-mllvm", f"-opt-bisect={running}"]).decode(errors="replace")
        return {name: int(number) for number, name in re.findall(r"running pass \((\d+)\) (\S+)", said)}

    if version < _FIRST_TO_RESUME or not (
        frame := next((at for name, at in numbers(0).items() if "inliner" in name), 0)
    ):
        return ["-mllvm", "-unswitch-threshold=0", "-mllvm", "-inline-threshold=-100000"]  # These two copy code.
    passes = numbers(frame)
    done = passes.get(_LAST) or max(passes.values())
    return ["-mllvm", f"-opt-bisect={frame},{done + 1}-{2**31 - 1}", "-mllvm", "-opt-bisect-verbose=false"]
