"""GPU kernels that feed a function from memory.

A kernel takes the input words, the output words, and a number of rounds. Each round loads the thread's words, calls
the function and stores its results. The loop lets the compiler hoist constants as it would in a real kernel, and the
accesses are volatile so that it can neither hoist the work nor fold it into narrower loads and stores.

The function and the casts from and to words are MLIR, and the kernel is LLVM IR. Inlining is left to LLVM: in MLIR, the
canonicalizer would merge a function with the packing around it.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from egvec.toolchain.contractions import with_uniform_contractions
from egvec.toolchain.records import Subject
from egvec.toolchain.words import OpWriter, listed, word_count

_BODY, WORDS = "egvec.body", "egvec.words"
GLOBAL = "ptr addrspace(1)"
KERNEL = "__egvec_kernel"  # The name under which a function is compiled, which no user's symbol may have.


class KernelAbi(NamedTuple):
    """How a back end spells a kernel in LLVM IR."""

    triple: str
    convention: str = ""
    thread_id: str = ""  # A CPU has none.
    # Rewrites of the IR, for what the back end cannot take.
    before_optimization: Callable[[str], str] = str
    before_codegen: Callable[[str], str] = str

    @property
    def is_cpu(self) -> bool:
        return not self.thread_id


class KernelJob(NamedTuple):
    """A kernel to compile."""

    function: Subject
    name: str
    abi: KernelAbi
    chip: str
    subgroup_size: int
    features: str = ""
    largest_subgroup: int = 32  # That the chip can run.
    has_scaled_conversions: bool = False  # Whether the chip converts a small float and scales it in one instruction.
    # Defines %in and %out, the thread's first words, from %thread. By default a thread's words are adjacent, so that
    # addressing them costs no instruction.
    addresses: str = f"""
  %in = getelementptr [256 x i32], {GLOBAL} %source, i64 %thread
  %out = getelementptr [256 x i32], {GLOBAL} %target, i64 %thread"""
    stride: int = 1


def function_on_words(function: Subject) -> str:
    """MLIR for the function, and for one that calls it on words."""
    words = [f"%word{i}" for i in range(word_count(function.arguments))]
    others = [f"%other{i}" for i in range(len(function.other_arguments))]
    argument_types = ["i32"] * len(words) + list(function.other_arguments)
    parameters = listed(f"{name}: {type}" for name, type in zip(words + others, argument_types))
    block = OpWriter()
    results = block.call(function, _BODY, words, others)
    types = listed("i32" for _ in results)
    return f"""{with_uniform_contractions(function.symbols + function.renamed(_BODY))}
func.func private @{WORDS}({parameters}) -> ({types}) {{
{block}
"func.return"({listed(results)}) : ({types}) -> ()
}}"""


def signature_of(functions: str) -> tuple[str, list[str]]:
    """The types of the result and of the parameters, in the IR of `function_on_words`."""
    head = re.search(rf"(?m)^define (?:internal )?(.*) @{WORDS}\((.*)\)", functions)
    assert head
    return head[1], [parameter.rpartition(" ")[0] for parameter in head[2].split(", ") if parameter]


def inlined(functions: str, attributes: str) -> str:
    head = r"(?m)^define (?:internal )?(.*\))[^()\n]*\{$"
    return re.sub(head, rf"define internal \1 alwaysinline {attributes} {{", functions)


def with_kernel(functions: str, job: KernelJob) -> str:
    """The IR of `function_on_words`, and the kernel that calls it."""
    words_in, words_out = word_count(job.function.arguments), word_count(job.function.results)
    returned, types = signature_of(functions)
    parameters, steps = [f"{GLOBAL} %source", f"{GLOBAL} %target", "i32 %rounds"], []

    def address(base: str, word: int) -> str:
        steps.append(f"{base}.{word} = getelementptr i32, {GLOBAL} {base}, i64 {word * job.stride}")
        return f"{GLOBAL} {base}.{word}"

    # Each round has other pointers, or the work on their data might be hoisted. And unless the function tells threads
    # apart by itself, so has each thread, or that work would go to the scalar unit.
    knows_thread = re.search(r"workitem\.id|mbcnt|sreg\.(tid|laneid)", functions)
    for i, type in enumerate(types):
        if i < words_in:
            steps.append(f"%argument{i} = load volatile i32, {address('%in', i)}")
        elif not type.startswith("ptr"):
            parameters.append(f"{type} %argument{i}")
        else:
            given, name = (GLOBAL, f"%global{i}") if type == "ptr" else (type, f"%argument{i}")
            if knows_thread:
                parameters.append(f"{given} %buffer{i}")
                steps.append(f"{name} = getelementptr [4096 x i8], {given} %buffer{i}, i32 %done")
            else:
                steps.append(f"{name} = load volatile {given}, {address('%in', 2 * i)}")
            if given != type:
                steps.append(f"%argument{i} = addrspacecast {given} {name} to {type}")
    call = f"call {returned} @{WORDS}({listed(f'{type} %argument{i}' for i, type in enumerate(types))})"
    steps.append(f"%result = {call}" if words_out else call)
    for i in range(words_out):
        word = "%result"
        if words_out > 1:
            word = f"%result{i}"
            steps.append(f"{word} = extractvalue {returned} %result, {i}")
        steps.append(f"store volatile i32 {word}, {address('%out', i)}")

    mode = '"denormal-fp-math-f32"="preserve-sign"' if job.function.flushes_f32 else ""
    return f"""{inlined(functions, mode)}
define {job.abi.convention} void @{job.name}({listed(parameters)}) convergent {mode} {{
start:
  %id = call i32 @{job.abi.thread_id}()
  %thread = zext i32 %id to i64{job.addresses}
{rounds_of(steps, "i32")}"""


def rounds_of(steps: Sequence[str], counter: str, *hints: str) -> str:
    """The rest of a function that opens with `%start`. Its loop counts `%done` up to `%rounds`, and stays rolled."""
    body, nodes = "\n  ".join(steps), listed(f"!{{{hint}}}" for hint in ('!"llvm.loop.unroll.disable"', *hints))
    return f"""  br label %round
round:
  %done = phi {counter} [0, %start], [%next, %round]
  {body}
  %next = add {counter} %done, 1
  %last = icmp eq {counter} %next, %rounds
  br i1 %last, label %end, label %round, !llvm.loop !1000000
end:
  ret void
}}
!1000000 = distinct !{{!1000000, {nodes}}}
"""
