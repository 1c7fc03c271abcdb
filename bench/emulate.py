"""Makes a function with GPU intrinsics fit to run on a CPU: each becomes a call of a function that has its meaning.

The meanings are egvec's own, so a run checks all that is around the intrinsics, and not them.
"""

from functools import cache

from iree.compiler import ir

from egvec.frontend.mlir.document import parse_document
from egvec.frontend.mlir.reader import KernelReader
from egvec.frontend.mlir.snippets import write_function
from egvec.frontend.mlir.tree import operations
from egvec.ir.bits import Bits
from egvec.ir.numbers import fold
from egvec.ir.ops import definition, expanded, is_op, op_on
from egvec.ir.program import Value
from egvec.ir.terms import Op, concat, const, lanewise, split_lanes, transform
from egvec.ir.types import integer
from egvec.toolchain.functions import as_function, functions_in

_BINARY = {"add": "addi", "sub": "subi", "mul": "muli", "and": "andi", "or": "ori", "xor": "xori"}
_SHIFTS = {"shl": "shli", "lshr": "shrui", "ashr": "shrsi"}


class _Plain(Bits):
    """A lane that is computed by plain scalar ops."""

    def __init__(self, term):
        self.term, self.width = term, term.bits

    def _apply(self, op, *others):
        args = [x.term for x in (self, *others)]
        folded = all(arg.kind == "const" for arg in args) and fold(op, [[arg.data] for arg in args])
        return _Plain(const(folded[0], op.result.width) if folded else lanewise(op, *args))

    def _cast(self, extension, width):
        name = extension if width > self.width else "trunci"
        return self if width == self.width else self._apply(Op(name, (integer(self.width),), integer(width)))

    def constant(self, value, width):
        return _Plain(const(value, width))

    def binary(self, name, other):
        element = integer(self.width)
        if name in ("eq", "ult"):
            return self._apply(op_on("cmpi", element, name), other)
        if name in _BINARY:
            return self._apply(op_on(_BINARY[name], element), other)
        fits = ~other.like(self.width - 1).ult(other)  # A longer shift leaves only zeros, or the sign.
        shifted = self._apply(op_on(_SHIFTS[name], element), fits.select(other, self.width - 1))
        return shifted if name == "ashr" else fits.select(shifted, 0)

    def field(self, low, width):
        return (self >> low if low else self)._cast("extui", width)

    def above(self, low):
        width = self.width + low.width
        return self._cast("extui", width) << low.width | low._cast("extui", width)

    def sext(self, width):
        return self._cast("extsi", width)

    def choose(self, then, otherwise):
        if self.term.kind == "const":
            return then if self.term.data else otherwise
        return self._apply(op_on("select", integer(then.width)), then, otherwise)

    def arithmetic(self, name, element, *others):
        return self._apply(op_on(name if name == "fma" else f"{name}f", element), *others)

    def unspecified(self, tag, width, *others):
        return self.constant(0, width)


def _without_intrinsic(term):
    if term.kind != "lanewise" or not definition(term.data).intrinsic:
        return term
    meaning = definition(term.data).value
    return concat(*(meaning(term.data, *map(_Plain, lane.args)).term for lane in split_lanes(term, 1)))


@cache
def _helper(operands, result):
    [plain] = transform(expanded([result.term]), _without_intrinsic)
    return functions_in("helper", write_function(operands, [Value(plain, result.type)]))[0][1]


def for_cpu(text, helpers):
    """The one function of the text. `helpers` gains those that it calls, each with its symbol."""
    [chunk] = parse_document("fuzz", text).chunks
    [function], declared = chunk.functions(), set()
    for own in [
        op for op in KernelReader(32).read(function).ops if op.name in ("llvm.call_intrinsic", "llvm.inline_asm")
    ]:
        op, [(name, term)] = own.source, own.meaning.items()
        result = Value(term, name.type)
        if is_op(result.term, "fence"):
            continue
        helper = _helper(tuple(each.type for each in own.operands), result)
        symbol = helpers.setdefault(helper, f"helper{len(helpers)}")
        if symbol not in declared:  # MLIR prints a function plainly only if its callees are there.
            declared.add(symbol)
            module = ir.Module.parse(helper.renamed(symbol), op.context)
            operations(module.body)[0].clone(ip=ir.InsertionPoint(function))
        with op.location, ir.InsertionPoint(op):
            callee = {"callee": ir.FlatSymbolRefAttr.get(symbol)}
            call = ir.Operation.create("func.call", [op.results[0].type], list(op.operands), callee)
        op.results[0].replace_all_uses_with(call.results[0])
        op.erase()
    return as_function(function)
