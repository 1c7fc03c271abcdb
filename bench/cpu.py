"""Runs code on the CPU, with the same features on every host. Each oracle of the tests and benchmarks comes here.

MLIR functions go through MLIR's own lowering and `lli`. None of egvec's meanings take part.
"""

import re
import shutil
import subprocess
from contextlib import contextmanager
from ctypes.util import find_library
from pathlib import Path

import numpy as np

from egvec.errors import ToolError
from egvec.ir.evaluate import Samples
from egvec.toolchain import tools
from egvec.toolchain.contractions import with_uniform_contractions
from egvec.toolchain.words import OpWriter, word_count
from egvec.verify.refuting.reproducer import LEAST_CPU, LOWERING

# No canonicalizer: it folds, and MLIR 22's miscompiles a shape_cast of a broadcast.
PASSES = (
    "func.func(lower-vector-multi-reduction),{expand}convert-scf-to-cf,convert-vector-to-llvm,convert-spirv-to-llvm,"
    "convert-math-to-llvm,convert-arith-to-llvm,convert-cf-to-llvm,convert-func-to-llvm,convert-ub-to-llvm,"
    "reconcile-unrealized-casts"
)
# LLVM calls this to round to bf16, and older C runtimes lack it.
ROUND_TO_BF16 = """
define bfloat @__truncsfbf2(float %x) {
  %bits = bitcast float %x to i32
  %high = lshr i32 %bits, 16
  %odd = and i32 %high, 1
  %half = add i32 %odd, 32767
  %sum = add i32 %bits, %half
  %rounded = lshr i32 %sum, 16
  %nan = fcmp uno float %x, %x
  %chosen = select i1 %nan, i32 32704, i32 %rounded
  %short = trunc i32 %chosen to i16
  %result = bitcast i16 %short to bfloat
  ret bfloat %result
}
"""


def require():
    """The path of `lli`. Raises ToolError where it is missing."""
    if not (path := shutil.which("lli", path=Path(tools.find("llc")).resolve().parent)):
        raise ToolError("lli is missing: install Debian's llvm-22-runtime")
    tools.find("mlir-opt")
    return path


def pinned(llvm):
    """The module, for the least CPU of the host's architecture. With AVX512-BF16, for one, subnormals are flushed."""
    attributes = " ".join(f'"{key}"="{value}"' for key, value in LEAST_CPU.items())
    llvm = re.sub(r"(?m)^\$.* = comdat .*|,? comdat\b(\(.*?\))?", "", llvm)  # Attributes may not follow one.
    return re.sub(r"(?m)^(define .*\)[^!{\n]*)(.*\{)$", rf"\1 {attributes} \2", llvm)


def fused(llvm):
    """GPUs fuse `llvm.fmuladd`, and the CPU need not."""
    return re.sub(r"(?m)^declare .*@llvm\.fmuladd.*$", "", llvm).replace("@llvm.fmuladd", "@llvm.fma")


@contextmanager
def compiled(llvm):
    """Compiles the module into this process, and gives what finds the address of a function in it."""
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.load_library_permanently(find_library("gcc_s"))  # It converts f16, for which the least CPU has nothing.
    machine = binding.Target.from_default_triple().create_target_machine(opt=0)
    with binding.create_mcjit_compiler(binding.parse_assembly(pinned(llvm)), machine) as engine:
        yield engine.get_function_address


def run_reproducer(reproducer):
    """What it prints when it is run as its first lines say. It names the CPU's features itself."""
    lowered = tools.run("mlir-opt", f"--pass-pipeline={LOWERING}", text=reproducer)
    library = min((Path(tools.find("mlir-runner")).resolve().parents[1] / "lib").glob("libmlir_c_runner_utils.so*"))
    return tools.run("mlir-runner", "-e", "main", "--entry-point-result=void", f"--shared-libs={library}", text=lowered)


def execute(llvm, scratch, *options, inputs=b""):
    """What the module's `main` writes."""
    (scratch / "program.ll").write_text(pinned(llvm + ROUND_TO_BF16))
    (scratch / "inputs").write_bytes(inputs)
    with (scratch / "inputs").open("rb") as file:
        command = [require(), "-O1", *options, scratch / "program.ll"]
        done = subprocess.run(command, stdin=file, capture_output=True, timeout=300)
    if done.returncode:
        raise ToolError(f"lli failed: {done.stderr.decode(errors='replace')[:400]}")
    return done.stdout


def _driver(function, number, count):
    """Reads each sample's words from standard input, and writes its results to standard output."""
    body, sizes = OpWriter(), [word_count(types) for types in (function.arguments, function.results)]

    def address(word):
        return body.add(f"llvm.getelementptr %buffer[{word}] : (!llvm.ptr) -> !llvm.ptr, i32")

    words = [body.add(f"llvm.load {address(word)} : !llvm.ptr -> i32") for word in range(sizes[0])]
    for index, word in enumerate(body.call(function, f"f{number}", words)):
        body.lines.append(f"llvm.store {word}, {address(index)} : i32, !llvm.ptr")
    numbers = {"zero": 0, "one": 1, "count": count, "in": 4 * sizes[0], "out": 4 * sizes[1], "size": max(sizes)}
    return f"""{with_uniform_contractions(function.renamed(f"f{number}"))}
    func.func @run{number}() {{
      {" ".join(f"%{name} = arith.constant {value} : i64" for name, value in numbers.items())}
      %buffer = llvm.alloca %size x i32 : (i64) -> !llvm.ptr
      scf.for %sample = %zero to %count step %one : i64 {{
        %read = llvm.call @read(%zero, %buffer, %in) : (i64, !llvm.ptr, i64) -> i64
        {body}
        %written = llvm.call @write(%one, %buffer, %out) : (i64, !llvm.ptr, i64) -> i64
      }}
      return
    }}"""


def _as_words(samples, count):
    padded = [np.pad(value.bits, ((0, 0), (0, -value.bits.shape[1] % 32))) for value in samples]
    return np.packbits(np.hstack([np.zeros((count, 0), np.uint8), *padded]), axis=1, bitorder="little").tobytes()


def run_on_cpu(jobs, count, scratch, helpers=None, optimized=False):
    """Each job is a measure.Subject and its inputs, of `count` samples each. Gives each job's results.

    `helpers` gives the symbol of each function that they call. `optimized` runs LLVM's optimizer first.
    """
    calls = " ".join(f"func.call @run{number}() : () -> ()" for number in range(len(jobs)))
    module = "\n".join(
        [
            *(f"llvm.func @{name}(i64, !llvm.ptr, i64) -> i64" for name in ("read", "write")),
            *(helper.renamed(symbol) for helper, symbol in (helpers or {}).items()),
            *(_driver(function, number, count) for number, (function, _) in enumerate(jobs)),
            f"func.func @main() -> i32 {{ {calls} %ok = arith.constant 0 : i32 return %ok : i32 }}",
        ]
    )
    # These ops have no lowering but their expansion. It is not run otherwise, as its maximumf does not order zeros.
    needs_expansion = re.search("f4E2M1|f8E8M0|ceildiv|floordiv", module)
    passes = PASSES.format(expand="arith-expand{include-f4e2m1 include-f8e8m0}," if needs_expansion else "")
    lowered = tools.run("mlir-opt", f"--pass-pipeline=builtin.module({passes})", text=module)
    llvm = fused(tools.run("mlir-translate", "--mlir-to-llvmir", text=lowered))
    llvm = tools.run("opt", "-O3", "-S", text=llvm) if optimized else llvm
    written = execute(llvm, scratch, inputs=b"".join(_as_words(inputs, count) for _, inputs in jobs))

    bits, results = np.unpackbits(np.frombuffer(written, np.uint8), bitorder="little"), []
    for function, _ in jobs:
        own, bits = np.split(bits, [32 * count * word_count(function.results)])
        starts = np.cumsum([0, *(32 * word_count([type]) for type in function.results)])
        values = [own.reshape(count, -1)[:, start : start + type.bits] for start, type in zip(starts, function.results)]
        results.append([Samples(value, np.zeros(value.shape, bool)) for value in values])
    return results
