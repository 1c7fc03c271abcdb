"""A counterexample as a file for `mlir-runner`: both functions, and a `main` that prints what each does."""

import json
from itertools import count

import numpy as np
from iree.compiler import ir

from egvec.errors import InputError
from egvec.frontend.dialects.constants import write_constant
from egvec.frontend.mlir.indexed import indexed_type
from egvec.frontend.mlir.text.spelling import to_old
from egvec.frontend.mlir.tree import Operation, arguments_of, blocks, copy_of, printed, terminator
from egvec.ir.terms import const_lanes
from egvec.ir.types import Type, integer
from egvec.verify.counterexample import Counterexample
from egvec.verify.symbolic.shaped import Shaped, shaped_type

LOWERING = (
    "builtin.module(one-shot-bufferize{bufferize-function-boundaries},convert-linalg-to-loops,"
    "func.func(lower-vector-mask,lower-vector-multi-reduction),"
    "func.func(convert-vector-to-scf{full-unroll}),expand-strided-metadata,func.func(affine-expand-index-ops),"
    "lower-affine,convert-scf-to-cf,arith-expand,convert-vector-to-llvm,convert-to-llvm,reconcile-unrealized-casts)"
)
# A JIT uses all the host's features, some of which change results or crash LLVM. A function's attributes replace them.
LEAST_CPU = {"target-cpu": "generic", "target-features": ""}
_PINNED = json.dumps(list(LEAST_CPU.items()))
_HEAD = """// {summary}
// It prints the bits of each result and then of each memref: a line each for @before, and again for @after.
// Each function is for the least CPU of the host's kind, with no optional features, so that it runs alike on all.
// mlir-opt FILE --pass-pipeline='{lowering}' |
//   mlir-runner -e main --entry-point-result=void --shared-libs=libmlir_c_runner_utils.so
"""
_MAX_ELEMENTS = 8192
_WIDTH = 64  # Of an index on the CPU.


def reproducer(before: Operation, after: Operation, found: Counterexample) -> str:
    if found.threads > 1 or before.name != "func.func":
        raise InputError("only a func.func that works within one thread can be replayed")
    main = _Main(found)
    for name, function in (("before", before), ("after", after)):
        main.call(name, function)
    texts = [_pinned(op, name) for name, op in (("before", before), ("after", after))]
    body = "".join(f"  {line}\n" for line in main.lines)
    head = _HEAD.format(summary=found.summary(), lowering=LOWERING)
    return head + "\n".join(
        [*texts, f"func.func @main() attributes {{passthrough = {_PINNED}}} {{\n{body}  return\n}}\n"]
    )


def _pinned(function: Operation, name: str) -> str:
    copy = copy_of(function)
    copy.attributes["sym_name"] = ir.StringAttr.get(name, function.context)
    copy.attributes["passthrough"] = ir.Attribute.parse(_PINNED, function.context)
    # The runner wraps every other function in one that has the host's features.
    copy.attributes["llvm.linkage"] = ir.Attribute.parse("#llvm.linkage<internal>", function.context)
    return to_old(printed(copy))


class _Main:
    def __init__(self, found: Counterexample) -> None:
        self.found, self.lines, self._numbers = found, list[str](), count()
        self.given = {value.name: [int(lane.bits or "0", 16) for lane in value.lanes] for value in found.inputs}

    def _let(self, text: str) -> str:
        self.lines.append(f"{(name := f'%{next(self._numbers)}')} = {text}")
        return name

    def _index(self, number: int) -> str:
        return self._let(f"arith.constant {number} : index")

    def _constant(self, lanes: list[int], type: Type, spelled: str) -> str:
        value = write_constant(const_lanes(lanes, type.element.width), type).rpartition(" : ")[0]
        return self._let(
            f"arith.constant {value} : {spelled}" if value else f"arith.constant {str(bool(lanes[0])).lower()}"
        )

    def call(self, name: str, function: Operation) -> None:
        types, values = [str(each.type) for each in arguments_of(function)], list[str]()
        buffers = list[tuple[str, Type]]()
        for label, spelled in zip(self.found.arguments, types):
            twins = (
                at
                for at, other in enumerate(self.found.arguments)
                if f"the distance from {other} to {label}" in self.found.indices
            )
            if (twin := next(twins, None)) is not None:
                values.append(values[twin])
            elif type := indexed_type(spelled, _WIDTH):
                lanes = self.given.get(label) or [self.found.indices.get(label, 0)] * type.lanes
                values.append(self._constant(lanes, type, spelled))
            elif shaped := shaped_type(spelled, _WIDTH):
                values.append(self._shaped(label, shaped, spelled, buffers))
            else:
                raise InputError(f"an argument of type {spelled} cannot be replayed")
        results = [str(each.type) for each in terminator(blocks(function)[-1]).operands]
        call = f"func.call @{name}({', '.join(values)}) : ({', '.join(types)}) -> ({', '.join(results)})"
        self.lines.append(f"%{name}:{len(results)} = {call}" if results else call)
        for number, spelled in enumerate(results):
            self._print(f"%{name}#{number}", spelled)
        for buffer, type in buffers:
            self._print(self._let(f"vector.load {buffer}[{self._index(0)}] : {_memref(type)}, {type}"), str(type))

    def _shaped(self, label: str, shaped: Shaped, spelled: str, buffers: list[tuple[str, Type]]) -> str:
        def known(static: int | None, what: str) -> int:
            if static is None and f"{what} of {label}" not in self.found.indices:
                raise InputError(f"{label} was not followed")
            return self.found.indices[f"{what} of {label}"] if static is None else static

        sizes = [known(size, f"size {at}") for at, size in enumerate(shaped.sizes)]
        rows = [int(np.prod(sizes[at + 1 :])) for at in range(len(sizes))]
        strides = [known(stride, f"stride {at}") for at, stride in enumerate(shaped.strides or rows)]
        offset = known(shaped.offset, "the offset")
        extent = 1 + offset + sum((size - 1) * stride for size, stride in zip(sizes, strides))
        if not 0 < extent <= _MAX_ELEMENTS:
            raise InputError(f"{label} is too large to be written out")
        lanes = [0] * extent
        for position in np.ndindex(*sizes):
            if cell := self.given.get(f"{label}[{', '.join(map(str, position))}]"):
                lanes[offset + sum(at * stride for at, stride in zip(position, strides))] = cell[0]
        shape = "".join(f"{size}x" for size in sizes)
        if "index" in spelled or shaped.inner:
            raise InputError(f"an argument of type {spelled} cannot be replayed")
        if not shaped.is_memref:
            static = f"tensor<{shape}{shaped.element}>"
            value = self._constant(lanes, Type(shaped.element, tuple(sizes)), static)
            # A copy is written in place. Of a constant, MLIR 22 may lose the elements that a write leaves.
            value = self._let(f"bufferization.alloc_tensor() copy({value}) : {static}")
            return self._let(f"tensor.cast {value} : {static} to {spelled}")
        type = Type(shaped.element, (len(lanes),))
        buffer = self._let(f"memref.alloc() : {_memref(type)}")
        contents = self._constant(lanes, type, str(type))
        self.lines.append(f"vector.store {contents}, {buffer}[{self._index(0)}] : {_memref(type)}, {type}")
        buffers.append((buffer, type))
        static = f"memref<{shape}{shaped.element}, strided<{strides}, offset: {offset}>>"
        layout = f"offset: [{offset}], sizes: {sizes}, strides: {strides}"
        view = self._let(f"memref.reinterpret_cast {buffer} to {layout} : {_memref(type)} to {static}")
        return self._let(f"memref.cast {view} : {static} to {spelled}")

    def _print(self, value: str, spelled: str) -> None:
        shaped = shaped_type(spelled, _WIDTH)
        if shaped and not shaped.is_memref:
            type = Type(shaped.element, tuple(size or 16 for size in shaped.sizes))
            start, padding = (
                ", ".join([self._index(0)] * len(shaped.sizes)),
                self._constant([0], Type(shaped.element), str(shaped.element)),
            )
            value, spelled = (
                self._let(f"vector.transfer_read {value}[{start}], {padding} : {spelled}, {type}"),
                str(type),
            )
        if found := indexed_type(spelled, _WIDTH):
            bits = str(found._replace(element=integer(found.element.width)))
            if found.element.is_float:
                value, spelled = self._let(f"arith.bitcast {value} : {spelled} to {bits}"), bits
            self.lines.append(f"vector.print {value} : {spelled}")


def _memref(type: Type) -> str:
    return f"memref<{type.lanes}x{type.element}>"
