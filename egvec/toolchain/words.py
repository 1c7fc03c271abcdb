"""MLIR that passes a function's arguments and results as the 32-bit words in which a thread holds them."""

from collections.abc import Iterable, Sequence
from itertools import islice

from egvec.ir.types import I32, WORD, Type, integer
from egvec.toolchain.records import Subject


def word_count(types: Iterable[Type]) -> int:
    """The words that hold such values. Each starts a new word, with its first lane in the lowest bits."""
    return sum(-(-type.bits // WORD) for type in types)


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


class OpWriter:
    """A run of MLIR ops under construction. Values are their names."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def __str__(self) -> str:
        return "\n".join(self.lines)

    def add(self, op: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {op}")
        return name

    def cast(self, op: str, value: str, source: Type, target: Type) -> str:
        return value if source == target else self.add(f"{op} {value} : {source} to {target}")

    def lanes(self, vector: str, type: Type) -> list[str]:
        """The lanes of a 1-D vector."""
        return [self.add(f"vector.extract {vector}[{i}] : {type.element} from {type}") for i in range(type.lanes)]

    def vector(self, lanes: Sequence[str], type: Type) -> str:
        return self.add(f"vector.from_elements {listed(lanes)} : {type}")

    def call(self, function: Subject, symbol: str, words: Sequence[str], others: Sequence[str] = ()) -> list[str]:
        """Call the function on words and its other arguments, and give the words of its results."""
        unread = iter(words)
        operands = [self.unpack(list(islice(unread, word_count([type]))), type) for type in function.arguments]
        signature = f"({listed(function.arguments + function.other_arguments)}) -> ({listed(function.results)})"
        call = f"%call{len(self.lines)}"
        results = f"{call}:{len(function.results)} = " if function.results else ""
        self.lines.append(f"{results}func.call @{symbol}({listed([*operands, *others])}) : {signature}")
        return [word for i, type in enumerate(function.results) for word in self.pack(f"{call}#{i}", type)]

    def unpack(self, words: Sequence[str], type: Type) -> str:
        packed, padded, bits, integers, row = _stages(type)
        value = self.vector(words, packed)
        if padded != bits:
            value = self.cast("llvm.bitcast", value, packed, padded)
            value, packed = self.cast("arith.trunci", value, padded, bits), bits
        value = self.cast("llvm.bitcast", value, packed, integers)
        value = self.cast("arith.bitcast", value, integers, row)
        return self.cast("vector.shape_cast", value, row, type)

    def pack(self, value: str, type: Type) -> list[str]:
        packed, padded, bits, integers, row = _stages(type)
        value = self.cast("vector.shape_cast", value, type, row)
        value = self.cast("arith.bitcast", value, row, integers)
        if padded != bits:
            value = self.cast("llvm.bitcast", value, integers, bits)
            value, integers = self.cast("arith.extui", value, bits, padded), padded
        return self.lanes(self.cast("llvm.bitcast", value, integers, packed), packed)


def _stages(type: Type) -> tuple[Type, Type, Type, Type, Type]:
    """A value as words, as one integer with and without padding, as integer lanes, and as a row of its own lanes."""
    words = word_count([type])
    row = None if type.shape is None else (type.lanes,)
    return (
        Type(I32, (words,)),
        Type(integer(words * WORD)),
        Type(integer(type.bits)),
        Type(integer(type.element.width), row),
        Type(type.element, row),
    )
