"""Changes to a step of clang, which is a command of `clang -cc1`."""

import re
from pathlib import Path
from tempfile import mkdtemp

from egvec.frontend.llvm.spelling import for_older_llvm
from egvec.tools.cc.steps import Step, Steps

ACTIONS = ("-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc")
_ONLY_FOR_SOURCE = ("-dependency-file", "-mlink-builtin-bitcode", "-mlink-bitcode-file", "-serialize-diagnostic-file")


def level_of(step: Step) -> str:
    """How it optimizes a source file. "-O0" for a step that does something else."""
    is_compilation = "-cc1" in step and step[-3] == "-x" and any(action in step for action in ACTIONS)
    levels = [word for word in step if re.fullmatch(r"-O\w*", word)]
    return levels[-1] if levels and is_compilation and "-disable-llvm-passes" not in step else "-O0"


def saved(text: str, steps: Steps, version: int) -> Path:
    """A new file of LLVM IR, for a clang of that version."""
    (path := Path(mkdtemp(dir=steps.folder), "edited.ll")).write_text(for_older_llvm(text, version), encoding="utf-8")
    return path


def with_action(step: Step, *action: str) -> Step:
    return [new for word in step for new in (action if word in ACTIONS else [word])]


def from_ir(step: Step) -> Step:
    """The same on LLVM IR, whose file is yet to be named."""
    kept = (word for before, word in zip(["", *step], step[:-3]) if {before, word}.isdisjoint(_ONLY_FOR_SOURCE))
    return [*kept, "-x", "ir"]


def keeping_lines(step: Step) -> list[str]:
    """Asked for remarks, clang keeps the source's lines, and writes no debug info. The pattern matches none."""
    return [] if any(word.startswith(("-Rpass", "-debug-info-kind")) for word in step) else ["-Rpass=^$"]
