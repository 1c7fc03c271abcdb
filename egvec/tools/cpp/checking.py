"""Reads the text of a function back: clang compiles a call of it to LLVM IR, which says what that call does."""

import re
from collections.abc import Iterable
from dataclasses import replace

from egvec.errors import InputError, ToolError
from egvec.frontend.llvm.parsing import read_module
from egvec.ir.program import Program, Value
from egvec.ir.terms import Term, concat, part, substitute, variable
from egvec.ir.types import I32, WORD, Type
from egvec.target.model import Target
from egvec.toolchain import tools
from egvec.toolchain.clang import required_clang
from egvec.tools.cpp.helpers import Language
from egvec.tools.cpp.pure import Footprint, LeftOut, Pure
from egvec.tools.cpp.pure_llvm import of_llvm
from egvec.tools.cpp.signature import Signature, words_in

_OPTIONS = ("--cuda-device-only", "-nogpulib", "-nogpuinc", "-O1", "-fno-slp-vectorize", "-w", "-S", "-emit-llvm")
_NO_MEMSET = ("-mllvm", "-enable-memcpyopt-without-libcalls=0")
# The text's sums and products are unsigned or cannot overflow, so these flags are only what LLVM has worked out.
INFERRED = re.compile(r" (nsw|nuw|exact|disjoint|nneg|samesign)(?= )")


def caller(pure: Pure, signature: Signature, name: str) -> str:
    """A function `egvec_check` that takes each pointer and each word of a value, and returns the results' words."""
    parameters, steps, arguments, words = list[str](), list[str](), list[str](), list[str]()
    for number, (slot, type) in enumerate(zip(signature.parameters, pure.parameters)):
        if slot.is_address:
            parameters.append(f"char *p{number}")
            arguments.append(f"reinterpret_cast<{slot.type}>({'*' * (slot.kind == 'reference')}p{number})")
            continue
        own = [f"w{number}_{at}" for at in range(words_in(type))]
        parameters += [f"unsigned {word}" for word in own]
        if slot.kind == "words":
            steps.append(f"const unsigned in{number}[] = {{{', '.join(own)}}};")
            arguments.append(f"in{number}")
        else:
            bits = f"((unsigned long long){own[1]} << 32 | {own[0]})" if own[1:] else own[0]
            arguments.append(slot.from_bits(bits, type.bits))
    for number, (slot, (_, type)) in enumerate(zip(signature.results, pure.results)):
        if slot.kind == "words":
            steps.append(f"unsigned out{number}[{words_in(type)}];")
            words += [f"out{number}[{at}]" for at in range(words_in(type))]
        else:
            words += [f"(unsigned)({slot.to_bits('own', type.bits)} >> {at})" for at in range(0, type.bits, WORD)]
    passed = signature.in_order(arguments, [f"out{number}" for number in range(len(signature.results))])
    steps.append(f"{'const auto own = ' * bool(signature.returned)}::{name}({', '.join(passed)});")
    size = max(4, 1 << (len(words) - 1).bit_length())  # A vector of another size is returned in another way.
    return f"""
typedef unsigned egvec_words __attribute__((ext_vector_type({size})));
extern "C" __device__ __attribute__((used)) egvec_words egvec_check({", ".join(parameters)}) {{
  {" ".join(steps)}
  return egvec_words{{{", ".join(words + ["0"] * (size - len(words)))}}};
}}
"""


def compiled(source: str, language: Language, target: Target) -> Pure:
    """The `caller` in the source."""
    options = [*language.clang_options(target.model.machine.chip or ""), *_OPTIONS, *_NO_MEMSET]
    try:
        text = tools.execute("clang", [required_clang(), *options, "-", "-o", "-"], text=source).output.decode()
        text = INFERRED.sub("", text)
        module = read_module("clang's output", text.encode())
        [function] = (each for each in module.functions if each.name == "egvec_check")
        return of_llvm(module, function, target.warp_size)
    except (InputError, ToolError, LeftOut) as error:
        raise LeftOut(f"its C++ could not be read back: {error}") from None


def as_called(call: Pure, pure: Pure, signature: Signature) -> Pure:
    """The compiled `caller`, with the parameters and the results of the function that it calls.

    The bits of a word that lie above a narrow argument may be anything, so each such word adds a parameter.
    """
    types, arguments, pointers = list(pure.parameters), list[Term](), dict[int, int]()
    for number, (slot, type) in enumerate(zip(signature.parameters, pure.parameters)):
        whole = variable(number, type.bits)
        if slot.is_address:
            pointers[len(arguments)] = number
            arguments.append(whole)
            continue
        if type.bits % WORD:
            whole = concat(whole, variable(len(types), WORD))
            types.append(Type(I32))
        arguments += [part(whole, WORD * at, WORD) for at in range(words_in(type))]
    for type in call.program.inputs[len(call.parameters) :]:
        arguments.append(variable(len(types), type.bits))
        types.append(type)
    words, *stored = (Value(substitute(term, arguments), type) for term, type in call.program.outputs)
    results, start = [], 0
    for _, type in pure.results:
        results.append(Value(part(words.term, start, type.bits), type))
        start += WORD * words_in(type)

    def renumbered(places: Iterable[Footprint]) -> tuple[Footprint, ...]:
        return tuple(place._replace(pointer=pointers[place.pointer]) for place in places)

    program = Program(tuple(types), (*results, *stored))
    return replace(call, program=program, loads=renumbered(call.loads), stores=renumbered(call.stores))
