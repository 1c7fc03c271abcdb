"""Cutting MLIR's wide and n-D vectors down to the four lanes that SPIR-V allows.

Ops that only move lanes are carried out here, on arrays that say where each lane comes from, and a vector is built
only where an op computes. The driver keeps lanes apart anyway, so how they were moved does not change its code.

MLIR 22's own unrolling will not do: it leaves wide shuffles and bitcasts, and drops a reduction's accumulator.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from egvec.errors import ToolError
from egvec.ir.types import I1, I32, WORD, Element, Type, flat, integer, parse_type
from egvec.toolchain.words import OpWriter, listed

MAX_LANES = 4

_OP = re.compile(r'\s*(%\w+)(?::\d+)? = "([\w.]+)"\((.*?)\)(.*) : \((.*)\) -> \(?(.*?)\)?')
_VALUE = re.compile(r"%[\w#]+")

Lanes = NDArray[Any]


@dataclass(frozen=True)
class SpirvLane:
    """One lane of a value that SPIR-V can hold."""

    value: str
    type: Type
    index: int


def narrowed(module: str) -> str:
    """The module, which is in generic form with unique names, without wide or n-D vectors."""
    block = _Narrower()
    for line in module.splitlines():
        if not block.absorb(line):
            block.lines.append(_VALUE.sub(lambda use: block.operand(use[0]), line))
    return str(block)


class _Narrower(OpWriter):
    def __init__(self) -> None:
        super().__init__()
        self.moved: dict[str, tuple[Lanes, Type]] = {}

    def operand(self, value: str) -> str:
        if value not in self.moved:
            return value
        lanes, type = self.moved[value]
        if not _fits(type):
            raise ToolError(f"SPIR-V lacks {type}, and an op on it cannot be cut into pieces")
        return self.build(list(lanes.flat), type)

    def absorb(self, line: str) -> bool:
        """Note the lanes of the line's result, if it is an op that moves lanes or is too wide."""
        if not (op := _OP.fullmatch(line)):
            return False
        name, kind, attributes = op[1], op[2], op[4]
        types = [parse_type(text) for text in op[5].split(", ") if text]
        result = parse_type(op[6].split(", ")[0])
        if result is None or None in types:
            return False
        sources = [self.lanes_of(value, type) for value, type in zip(_VALUE.findall(op[3]), types) if type]
        lanes: Sequence[SpirvLane] | Lanes | None
        if kind == "vector.to_elements":
            for i, lane in enumerate(sources[0].flat):
                self.note(f"{name}#{i}" if sources[0].size > 1 else name, [lane], result)
            return True
        if kind == "vector.deinterleave":
            for i in range(2):
                self.note(f"{name}#{i}", sources[0][..., i::2], result)
            return True
        if kind in ("vector.bitcast", "arith.bitcast", "llvm.bitcast"):
            lanes = self.bitcast(list(sources[0].flat), result.element)
        elif kind in ("arith.constant", "ub.poison") and not _fits(result):
            lanes = self.constant(kind, attributes, result)
        elif kind.startswith(("arith.", "math.", "vector.fma")) and not _fits(result):
            lanes = self.lanewise(kind, attributes, sources, result) if ", " not in op[6] else None
        elif kind == "vector.reduction":
            lanes = self.reduce(attributes, sources, result)
        else:
            lanes = _move(kind, sources, attributes, result)
        if lanes is not None:
            self.note(name, lanes, result)
        return lanes is not None

    def note(self, value: str, lanes: Sequence[SpirvLane] | Lanes, type: Type) -> None:
        self.moved[value] = np.array(lanes, dtype=object).reshape(type.shape or ()), type

    def lanes_of(self, value: str, type: Type) -> Lanes:
        if value in self.moved:
            return self.moved[value][0]
        return np.array(_own_lanes(value, type), dtype=object).reshape(type.shape or ())

    def build(self, lanes: Sequence[SpirvLane], type: Type) -> str:
        # Reusing a whole value lets a word that is split and joined again cost nothing.
        if lanes == _own_lanes(lanes[0].value, type):
            return lanes[0].value
        scalars = [self.scalar(lane) for lane in lanes]
        return scalars[0] if type.shape is None else self.vector(scalars, type)

    def scalar(self, lane: SpirvLane) -> str:
        if lane.type.shape is None:
            return lane.value
        position = ", ".join(map(str, np.unravel_index(lane.index, lane.type.shape)))
        return self.add(f"vector.extract {lane.value}[{position}] : {lane.type.element} from {lane.type}")

    def apply(
        self, kind: str, attributes: str, operands: Sequence[tuple[Lanes, Type]], result: Type
    ) -> list[SpirvLane]:
        values = listed(self.build(list(lanes.flat), type) for lanes, type in operands)
        types = listed(type for _, type in operands)
        return _own_lanes(self.add(f'"{kind}"({values}){attributes} : ({types}) -> {result}'), result)

    def lanewise(self, kind: str, attributes: str, sources: Sequence[Lanes], result: Type) -> list[SpirvLane]:
        # The condition of a select may be one scalar for all lanes.
        columns = [_pieces(np.broadcast_to(source, result.shape or ())) for source in sources]
        lanes = []
        for pieces in zip(*columns):
            operands = [(piece, flat(piece[0].type.element, len(piece))) for piece in pieces]
            lanes += self.apply(kind, attributes, operands, flat(result.element, len(pieces[0])))
        return lanes

    def reduce(self, attributes: str, sources: Sequence[Lanes], result: Type) -> Lanes:
        source, *accumulator = sources
        for piece in _pieces(source):
            operands = [(piece, Type(result.element, piece.shape)), *((total, result) for total in accumulator)]
            accumulator = [np.array(self.apply("vector.reduction", attributes, operands, result))]
        return accumulator[0]

    def constant(self, kind: str, attributes: str, type: Type) -> list[SpirvLane]:
        scalar = Type(type.element)
        if kind == "ub.poison":
            return _own_lanes(self.add(f"ub.poison : {scalar}"), scalar) * type.lanes
        literals = re.findall(r"[\w.+-]+", attributes.partition("dense<")[2].partition(">")[0])
        suffix = "" if type.element == I1 else f" : {scalar}"
        lanes = [SpirvLane(self.add(f"arith.constant {literal}{suffix}"), scalar, 0) for literal in literals]
        return lanes * (type.lanes // len(lanes))

    def bitcast(self, lanes: list[SpirvLane], target: Element) -> list[SpirvLane]:
        """Cast a word at a time where the lanes fill words, so that chains of casts cancel."""
        source = lanes[0].type.element
        if source == target:
            return lanes
        if I1 in (source, target):
            return self.from_flags(lanes, target) if source == I1 else self.to_flags(lanes)
        if narrow := [element for element in (source, target) if element.width not in (8, 16, 32, 64)]:
            raise ToolError(f"SPIR-V lacks {narrow[0]}, and MLIR cannot emulate this use of it")
        if {source.width, target.width} == {8, 64}:
            return self.bitcast(self.bitcast(lanes, I32), target)
        bits = max(source.width, target.width, WORD if len(lanes) * source.width % WORD == 0 else 0)
        before, after = flat(source, bits // source.width), flat(target, bits // target.width)
        pieces = (self.build(lanes[i : i + before.lanes], before) for i in range(0, len(lanes), before.lanes))
        casts = [self.cast("spirv.Bitcast", piece, before, after) for piece in pieces]
        return [lane for value in casts for lane in _own_lanes(value, after)]

    def to_flags(self, lanes: list[SpirvLane]) -> list[SpirvLane]:
        """SPIR-V's booleans have no bits to cast."""
        element = integer(lanes[0].type.element.width)
        zero, flags = self.add(f"arith.constant 0 : {element}"), []
        for word in map(self.scalar, self.bitcast(lanes, element)):
            for bit in range(element.width):
                mask = self.add(f"arith.constant {1 << bit} : {element}")
                masked = self.add(f"arith.andi {word}, {mask} : {element}")
                flags.append(SpirvLane(self.add(f"arith.cmpi ne, {masked}, {zero} : {element}"), Type(I1), 0))
        return flags

    def from_flags(self, flags: list[SpirvLane], target: Element) -> list[SpirvLane]:
        element = integer(target.width)
        zero, words = self.add(f"arith.constant 0 : {element}"), []
        for start in range(0, len(flags), element.width):
            word = zero
            for bit, flag in enumerate(map(self.scalar, flags[start : start + element.width])):
                mask = self.add(f"arith.constant {1 << bit} : {element}")
                chosen = self.add(f"arith.select {flag}, {mask}, {zero} : {element}")
                word = self.add(f"arith.ori {word}, {chosen} : {element}")
            words.append(SpirvLane(word, Type(element), 0))
        return self.bitcast(words, target)


def _fits(type: Type) -> bool:
    return type.shape is None or (len(type.shape) == 1 and type.lanes <= MAX_LANES)


def _pieces(lanes: Lanes) -> list[Lanes]:
    return np.split(lanes.ravel(), range(MAX_LANES, lanes.size, MAX_LANES))


def _own_lanes(value: str, type: Type) -> list[SpirvLane]:
    return [SpirvLane(value, type, index) for index in range(type.lanes)]


def _move(kind: str, sources: list[Lanes], attributes: str, result: Type) -> Lanes | None:
    """The lanes of an op's result, or None if it computes, or moves by an index that is not a constant."""

    def numbers(name: str) -> tuple[int, ...]:
        spelled = re.search(rf"{name} = (?:array<i64|\[)([^\]>]*)", attributes)
        return tuple(map(int, re.findall(r"-?\d+", spelled[1] if spelled else "")))

    def window(sizes: Sequence[int]) -> tuple[slice, ...]:
        return tuple(slice(offset, offset + size) for offset, size in zip(numbers("offsets"), sizes))

    # The ellipsis keeps a single lane an array.
    position: Any = (*numbers("static_position"), ...)
    match kind.removeprefix("vector."), sources:
        case "shape_cast", [source]:
            return source
        case "from_elements", _:
            return np.stack(sources)
        case "broadcast", [source]:
            return np.broadcast_to(source, result.shape or ())
        case "transpose", [source]:
            return source.transpose(numbers("permutation"))
        case "interleave", _:
            return np.stack(sources, axis=-1)
        case "shuffle", _:
            # A poison lane, at -1, may be any lane, such as the last.
            return np.concatenate([np.atleast_1d(source) for source in sources])[list(numbers("mask"))]
        case "extract", [source]:
            return source[position]
        case "extract_strided_slice", [source]:
            return source[window(numbers("sizes"))]
        case "insert", [part, whole]:
            whole = whole.copy()
            whole[position] = part
            return whole
        case "insert_strided_slice", [part, whole]:
            whole = whole.copy()
            whole[window((1,) * (whole.ndim - part.ndim) + part.shape)] = part
            return whole
    return None
