"""The step of clang that compiles for a CPU.

It first runs as it is, and leaves the IR that its vectorizers were given. If egvec improves a loop of that, it goes
on from there with the new IR. So a file with nothing to gain has the stock object, in little more than the stock time.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import mkdtemp

from egvec.frontend.llvm import ir_dumps
from egvec.frontend.llvm.module import NAME
from egvec.frontend.llvm.prospects import promising_loops
from egvec.tools.cc.clang_steps import from_ir, keeping_lines, level_of, saved, with_action
from egvec.tools.cc.steps import Step, Steps, output_of, value_of, with_output
from egvec.tools.cc.units import key_of

# These count or check each access and each branch of the source, or bring passes of their own.
_INSTRUMENTED = re.compile(
    r"-f(sanitize|profile|coverage|xray|instrument|pass-plugin|embed-bitcode)(?!-compilation-dir)|-coverage|-aux-triple"
)
_TRIPLES = ("x86_64", "aarch64-", "arm64")  # The back ends know best, but take too long to import.
_FUNCTION = re.compile(rf"(?ms)^define [^@\n]*@({NAME})\(.*?^}}\n")


def optimizes_for_a_cpu(step: Step, version: int) -> bool:
    is_wanted = level_of(step) in ("-O2", "-O3", "-Ofast") and "-vectorize-loops" in step
    is_for_cpu = value_of(step, "-triple").startswith(_TRIPLES)
    return is_wanted and is_for_cpu and version >= ir_dumps.FIRST_VERSION and not any(map(_INSTRUMENTED.match, step))


class HostUnit:
    name = "host code.ll"

    def __init__(self, step: Step, later: Sequence[Step], steps: Steps, version: int) -> None:
        self.steps, self.version = steps, version
        self.chip, self.output = value_of(step, "-target-cpu"), output_of(step)
        folder, drafted = Path(mkdtemp(dir=steps.folder)), steps.drafting(step, later)
        steps.run([*drafted[:-3], *keeping_lines(step), *ir_dumps.dump_options(folder, step), *drafted[-3:]])
        self.back = from_ir(drafted)
        self.whole = next((path.read_text(encoding="utf-8") for path in sorted(folder.iterdir())), "")
        has_vectors = "+avx2" in self.whole or "+neon" in self.whole
        self.promising = {
            found[1] for found in _FUNCTION.finditer(self.whole) if has_vectors and promising_loops(found[0])
        }

    def key(self) -> str:
        return key_of(self.steps, self.text().encode(), [self.back])

    def text(self) -> str:
        """With stubs for the other functions, which need not be read."""
        return _FUNCTION.sub(
            lambda found: (
                found[0] if found[1] in self.promising else f"define void @{found[1]}() {{\n  unreachable\n}}\n"
            ),
            self.whole,
        )

    def compiled(self, text: str) -> tuple[str, str]:
        """The optimized IR, and the assembly."""
        step = [
            word
            for word in self.back
            if not word.startswith(("-discard-value-names", "-flto", "-emit-llvm-uselists", "-fno-verbose-asm"))
        ]
        source = saved(text, self.steps, self.version)
        optimized, assembly = source.with_suffix(".out.ll"), source.with_suffix(".s")
        self.steps.execute(self._resumed(with_output(with_action(step, "-emit-llvm"), optimized), source))
        as_read = ["-disable-llvm-passes", "-mllvm", "-x86-asm-syntax=att", "-w", str(optimized)]
        self.steps.execute([*with_output(with_action(step, "-S"), assembly), *as_read])
        return optimized.read_text(encoding="utf-8"), assembly.read_text(encoding="utf-8")

    def _resumed(self, step: Step, source: Path) -> Step:
        """The step, from where the IR was left. To simplify it twice would change other functions for the worse."""
        dry = [*with_output(with_action(step, "-emit-llvm-bc"), source.with_suffix(".bc")), "-w", str(source)]
        options = ir_dumps.resume_options(self.version, lambda options: self.steps.execute([*dry, *options]).stderr)
        return [*step, *options, "-w", str(source)]

    def finish(self, text: str) -> None:
        """`text` has the new functions, and then what they need declared."""
        if text:
            new = {found[1]: found[0] for found in _FUNCTION.finditer(text)}
            whole = _FUNCTION.sub(lambda found: new.get(found[1], found[0]), self.whole) + _FUNCTION.sub("", text)
            self.steps.execute(self._resumed(self.back, saved(whole, self.steps, self.version)))
        self.steps.credit(self.output)
