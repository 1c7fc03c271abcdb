"""Changes to a step of clang, which is a command of `clang -cc1`."""

from egvec.tools.cc.steps import Step

ACTIONS = ("-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc")
_ONLY_FOR_SOURCE = ("-dependency-file", "-mlink-builtin-bitcode", "-mlink-bitcode-file", "-serialize-diagnostic-file")


def with_action(step: Step, *action: str) -> Step:
    return [new for word in step for new in (action if word in ACTIONS else [word])]


def from_ir(step: Step) -> Step:
    """The same on LLVM IR, whose file is yet to be named."""
    kept = (word for before, word in zip(["", *step], step[:-3]) if {before, word}.isdisjoint(_ONLY_FOR_SOURCE))
    return [*kept, "-x", "ir"]


def keeping_lines(step: Step) -> list[str]:
    """Asked for remarks, clang keeps the source's lines, and writes no debug info. The pattern matches none."""
    return [] if any(word.startswith(("-Rpass", "-debug-info-kind")) for word in step) else ["-Rpass=^$"]
