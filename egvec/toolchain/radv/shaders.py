"""Compute shaders that feed a function from memory, as one SPIR-V binary. They loop as the GPU kernels do."""

import re
from collections.abc import Sequence
from pathlib import Path

from egvec.errors import ToolError
from egvec.ir.types import I8, I32, WORD, Type, integer
from egvec.toolchain import tools
from egvec.toolchain.contractions import with_uniform_contractions
from egvec.toolchain.radv.lanes import narrowed
from egvec.toolchain.records import Subject
from egvec.toolchain.words import OpWriter, word_count

WAVE = 32

_FEATURES = """#spirv.vce<v1.6, [Shader, Int8, Int16, Int64, Float16, Float64, DotProduct, DotProductInputAll,
    DotProductInput4x8Bit, DotProductInput4x8BitPacked, GroupNonUniform, GroupNonUniformArithmetic,
    GroupNonUniformBallot, GroupNonUniformClustered, GroupNonUniformShuffle, GroupNonUniformShuffleRelative], []>"""
_TARGET = f"spirv.target_env = #spirv.target_env<{_FEATURES}, #spirv.resource_limits<subgroup_size = {WAVE}>>"

_BUFFER = "!spirv.ptr<!spirv.struct<(!spirv.rtarray<i32, stride=4> [0]), Block>, StorageBuffer>"
_ROUNDS = "!spirv.ptr<!spirv.struct<(i32 [0]), Block>, PushConstant>"
_GLOBALS = f"""
spirv.GlobalVariable @thread built_in("LocalInvocationIndex") : !spirv.ptr<i32, Input>
spirv.GlobalVariable @source bind(0, 0) : {_BUFFER}
spirv.GlobalVariable @target bind(0, 1) : {_BUFFER}
spirv.GlobalVariable @rounds : {_ROUNDS}
"""

# MLIR offers these patterns through the transform dialect alone.
_PATTERNS = """
transform.named_sequence @__transform_main(%module: !transform.any_op {transform.readonly}) {
  %functions = transform.structured.match ops{["func.func"]} in %module : (!transform.any_op) -> !transform.any_op
  transform.apply_patterns to %functions {
    transform.apply_patterns.vector.lower_contraction lowering_strategy = dot
    transform.apply_patterns.vector.lower_outerproduct
  } : !transform.any_op
  %narrow = transform.structured.match attributes{sub_byte} in %module : (!transform.any_op) -> !transform.any_op
  transform.apply_patterns to %narrow {
    transform.apply_patterns.vector.rewrite_narrow_types
  } : !transform.any_op
  transform.yield
}
"""
_EXPAND = [
    "inline,canonicalize,cse",
    "transform-interpreter,test-transform-dialect-erase-schedule",
    "func.func(lower-vector-multi-reduction)",
    "arith-emulate-unsupported-floats{source-types=bf16 target-type=f32}",
    "arith-expand{include-bf16 include-f4e2m1 include-f8e8m0}",
    "canonicalize",
]
_CONVERT = [
    "canonicalize,cse,convert-math-to-spirv",
    "test-convert-to-spirv{run-signature-conversion=false run-vector-unrolling=false}",
    "reconcile-unrealized-casts,canonicalize,cse",
]


def write_shaders(functions: Sequence[Subject], entries: Sequence[str], path: Path) -> None:
    rounds = "\n".join(map(_round, functions, entries))
    module = f"module attributes {{{_TARGET}, transform.with_named_sequence}} {{{_GLOBALS}{rounds}{_PATTERNS}}}"
    spelling = ("op-generic", "unique-ssa-ids", "elementsattrs-with-hex-if-larger=-1")
    expanded = _apply(_EXPAND, module, *(f"--mlir-print-{option}" for option in spelling))
    converted = _apply(_CONVERT, narrowed(_with_native_types(expanded)))
    body = converted[converted.index("spirv.GlobalVariable") : converted.rindex("}")]
    if left := re.search(r"= ((?!spirv\.)\w+\.\w+.*)", body):
        raise ToolError(f"MLIR has no lowering for SPIR-V of {left[1][:400]}")
    builtins = "".join(f", @{name}" for name in re.findall(r"spirv\.GlobalVariable @(\w+)", body))
    mains = "".join(_main(entry, builtins) for entry in entries)
    text = f"spirv.module Logical GLSL450 requires {_FEATURES} {{\n{body}{mains}}}"
    tools.run("mlir-translate", "--no-implicit-module", "--serialize-spirv", "-o", str(path), text=text)


def _apply(passes: Sequence[str], module: str, *options: str) -> str:
    pipeline = f"--pass-pipeline=builtin.module({','.join(passes)})"
    return tools.run("mlir-opt", pipeline, "--mlir-print-local-scope", *options, text=module)


def _with_native_types(module: str) -> str:
    """Once their arithmetic is expanded, the floats that SPIR-V lacks are only moved, and integers can stand in."""
    for line in module.splitlines():
        # MLIR would convert these types to 32 bits without keeping the values in range.
        lacking = re.search(r"(?<![%\w])(?:\d+x)*(bf16|f[468]E\w+|i(?!(?:1|8|16|32|64)\b)\d+)\b", line)
        if lacking and re.search(r'"(arith\.(?!bitcast|select)|math\.|vector\.reduction)', line):
            raise ToolError(f"SPIR-V lacks {lacking[1]}, and MLIR cannot emulate this use of it")
    return re.sub(r"(?<=[\sx<(])f8E\w+", "i8", re.sub(r"(?<=[\sx<(])bf16\b", "i16", module))


class _ShaderWriter(OpWriter):
    """Packs by way of bytes: MLIR emulates a `vector.bitcast` of nibbles to bytes, but miscompiles one to words.

    The step from bytes to words is an `llvm.bitcast` only so that the two casts are not folded into one.
    """

    def unpack(self, words: Sequence[str], type: Type) -> str:
        packed, octets, padded, row = _stages(type)
        value = self.cast("llvm.bitcast", self.vector(words, packed), packed, octets)
        value = self.cast("vector.bitcast", value, octets, padded)
        if padded != row:
            value = self.add(f"vector.shuffle {value}, {value} {list(range(row.lanes))} : {padded}, {padded}")
        if type.shape is None:
            return self.lanes(value, row)[0]
        return self.cast("vector.shape_cast", value, row, type)

    def pack(self, value: str, type: Type) -> list[str]:
        packed, octets, padded, row = _stages(type)
        value = self.vector([value], row) if type.shape is None else self.cast("vector.shape_cast", value, type, row)
        if padded != row:
            element = integer(type.element.width)
            bits, padded, zero = Type(element, row.shape), Type(element, padded.shape), Type(element, (1,))
            value, fill = self.cast("arith.bitcast", value, row, bits), self.add(f"arith.constant dense<0> : {zero}")
            mask = [min(lane, row.lanes) for lane in range(padded.lanes)]
            value = self.add(f"vector.shuffle {value}, {fill} {mask} : {bits}, {zero}")
        value = self.cast("vector.bitcast", value, padded, octets)
        return self.lanes(self.cast("llvm.bitcast", value, octets, packed), packed)


def _stages(type: Type) -> tuple[Type, Type, Type, Type]:
    """A value as words, as bytes, and as a row of its own lanes with and without padding."""
    words = word_count([type])
    lanes, spare = divmod(words * WORD, type.element.width)
    if spare:
        raise ToolError(f"SPIR-V lacks {type.element}, and MLIR cannot emulate it")
    packed, octets = Type(I32, (words,)), Type(I8, (words * 4,))
    return packed, octets, Type(type.element, (lanes,)), Type(type.element, (type.lanes,))


def _round(function: Subject, entry: str) -> str:
    """The function, and one that loads its arguments, calls it and stores its results."""
    body = _ShaderWriter()
    zero = body.add("spirv.Constant 0 : i32")
    thread = body.add(f'spirv.Load "Input" {body.add("spirv.mlir.addressof @thread : !spirv.ptr<i32, Input>")} : i32')

    def address(buffer: str, word: int) -> str:
        base = body.add(f"spirv.mlir.addressof @{buffer} : {_BUFFER}")
        index = body.add(f"spirv.IAdd {thread}, {body.add(f'spirv.Constant {word} : i32')} : i32")
        pointer = "!spirv.ptr<i32, StorageBuffer>"
        return body.add(f"spirv.AccessChain {base}[{zero}, {index}] : {_BUFFER}, i32, i32 -> {pointer}")

    inputs = range(word_count(function.arguments))
    words = [body.add(f'spirv.Load "StorageBuffer" {address("source", i)} ["Volatile"] : i32') for i in inputs]
    for i, word in enumerate(body.call(function, f"{entry}_body", words)):
        body.lines.append(f'spirv.Store "StorageBuffer" {address("target", i)}, {word} ["Volatile"] : i32')
    text = with_uniform_contractions(function.renamed(f"{entry}_body"))
    # The emulation is kept to where it is needed, for it drops the sign of bytes cast from words and then extended.
    marks = "sub_byte" if re.search(r"xi[2-7]>", text) else ""
    return f"{text}\nfunc.func @{entry}_round() attributes {{{marks}}} {{\n{body}\nreturn\n}}"


def _main(entry: str, interface: str) -> str:
    return f"""
spirv.func @{entry}() "None" {{
    %zero = spirv.Constant 0 : i32
    %one = spirv.Constant 1 : i32
    %block = spirv.mlir.addressof @rounds : {_ROUNDS}
    %field = spirv.AccessChain %block[%zero] : {_ROUNDS}, i32 -> !spirv.ptr<i32, PushConstant>
    %rounds = spirv.Load "PushConstant" %field : i32
    spirv.mlir.loop {{
        spirv.Branch ^test(%zero : i32)
    ^test(%done: i32):
        %more = spirv.ULessThan %done, %rounds : i32
        spirv.BranchConditional %more, ^round, ^end
    ^round:
        spirv.FunctionCall @{entry}_round() : () -> ()
        spirv.Branch ^step
    ^step:
        %next = spirv.IAdd %done, %one : i32
        spirv.Branch ^test(%next : i32)
    ^end:
        spirv.mlir.merge
    }}
    spirv.Return
}}
spirv.EntryPoint "GLCompute" @{entry}{interface}
spirv.ExecutionMode @{entry} "LocalSize", {WAVE}, 1, 1
"""
