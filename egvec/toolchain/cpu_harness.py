"""A loop that feeds a function from memory, on a CPU.

Each round loads each argument as a whole vector, and stores each result so. The function takes and gives words, as for
a GPU, and LLVM joins those up again. The accesses are plain, as a real kernel's fold into the instructions around them.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from egvec.ir.types import Type
from egvec.toolchain.harness import WORDS, KernelJob, inlined, rounds_of, signature_of
from egvec.toolchain.words import listed, word_count

_ROUND = 1 << 16  # The words that the pointers go on by. One size for all makes the loop cost the same for all.


def _vectors(types: Sequence[Type]) -> Iterator[tuple[str, range]]:
    """The vector of words that holds each value, and the numbers of those words."""
    sizes = [word_count([type]) for type in types]
    return ((f"<{size} x i32>", range(end - size, end)) for size, end in zip(sizes, accumulate(sizes)))


def with_loop(functions: str, job: KernelJob) -> str:
    """The IR of `function_on_words`, and the loop that calls it."""
    (returned, types), function = signature_of(functions), job.function
    parameters, steps = ["ptr noalias %source", "ptr noalias %target", "i64 %rounds"], []

    def address(base: str, word: int) -> str:
        steps.append(f"{base}.{word} = getelementptr [{_ROUND} x i32], ptr {base}, i64 %done, i64 {word}")
        return f"ptr {base}.{word}"

    for vector, words in _vectors(function.arguments):
        steps.append(f"%loaded{words.start} = load {vector}, {address('%source', words.start)}, align 4")
        steps += [f"%argument{i} = extractelement {vector} %loaded{words.start}, i32 {i - words.start}" for i in words]
    for i in range(word_count(function.arguments), len(types)):
        if types[i].startswith("ptr"):  # Each round has other pointers, or the work on their data might be hoisted.
            steps.append(f"%argument{i} = load {types[i]}, {address('%source', 2 * i)}")
        else:
            parameters.append(f"{types[i]} %argument{i}")
    call = f"call {returned} @{WORDS}({listed(f'{type} %argument{i}' for i, type in enumerate(types))})"
    steps.append(f"%result = {call}" if function.results else call)
    for vector, words in _vectors(function.results):
        whole = "poison"
        for i in words:
            word = "%result" if word_count(function.results) == 1 else f"%result{i}"
            steps += [f"{word} = extractvalue {returned} %result, {i}"] * (word != "%result")
            steps.append(f"%stored{i} = insertelement {vector} {whole}, i32 {word}, i32 {i - words.start}")
            whole = f"%stored{i}"
        steps.append(f"store {vector} {whole}, {address('%target', words.start)}, align 4")
    loop = rounds_of(steps, "i64", '!"llvm.loop.isvectorized", i32 1')
    return f"""{inlined(functions, "")}
define void @{job.name}({listed(parameters)}) "no-builtins" {{
start:
{loop}"""
