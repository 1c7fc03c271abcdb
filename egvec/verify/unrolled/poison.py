"""Which bits of a term may be poison, where no input is. The ranges of each lane show that most flags always hold."""

from collections.abc import Sequence
from itertools import accumulate, product
from operator import add, lshift, mul, sub

from egvec.analysis.ranges import Known, transfer
from egvec.ir.arith import POISON_FLAGS, SHIFTS
from egvec.ir.ops import is_op, makes_poison
from egvec.ir.terms import Op, Piece, Term, const, gather, lanes_of, split_pieces, walk
from egvec.ir.types import ones

_EXACT = {"addi": add, "subi": sub, "muli": mul, "shli": lshift}


class Poison:
    """The terms must be expanded."""

    def __init__(self) -> None:
        self._masks, self._lanes = dict[Term, int](), dict[Term, list[Known]]()

    def mask(self, root: Term) -> int:
        for term in walk([root], self._masks.__contains__):
            if term not in self._masks:
                self._masks[term] = self._mask(term, [self._masks[arg] for arg in term.args])
        return self._masks[root]

    def is_true(self, condition: Term) -> bool:
        is_trivial = is_op(condition, "cmpi") and condition.data.params == ("eq",) and len(set(condition.args)) == 1
        return not self.mask(condition) and (is_trivial or all(lane.value for lane in self._known(condition, 1)))

    def _mask(self, term: Term, masks: Sequence[int]) -> int:
        if term.kind == "gather":
            return masks[0] and gather(const(masks[0], term.args[0].bits), term.data).data
        if term.kind == "concat":
            return sum(map(lshift, masks, accumulate((arg.bits for arg in term.args), initial=0)))
        if term.kind != "lanewise":
            return ones(term.bits) if term.kind == "poison" else 0
        op, width = term.data, term.data.result.width
        if not ((is_risky := makes_poison(op, term.args)) or any(masks)):
            return 0
        columns = (lanes_of(const(mask, x.bits), own.width) for mask, x, own in zip(masks, term.args, op.operands))
        found = 0
        for lane, (spoiled, known) in enumerate(zip(zip(*columns), self._operands(term))):
            if op.name == "select" and known[0].value is not None:
                spoiled = spoiled[0], spoiled[2 - known[0].value]
            if any(spoiled) or (is_risky and not _is_defined(op, known[0], known[-1])):
                found |= ones(width) << lane * width
        return found

    def _operands(self, term: Term) -> list[tuple[Known, ...]]:
        return list(zip(*(self._known(arg, element.width) for arg, element in zip(term.args, term.data.operands))))

    def _known(self, root: Term, width: int) -> list[Known]:
        """Of each lane, where it is not poison."""
        for term in walk([root], self._lanes.__contains__):
            if term.kind == "lanewise" and term not in self._lanes:
                self._lanes[term] = [_result(term.data, each) for each in self._operands(term)]
        return [self._joined(parts, width) for parts in split_pieces(root, width)]

    def _joined(self, parts: Sequence[Piece], width: int) -> Known:
        zeros = set_bits = place = 0
        for source, start, length in parts:
            if source.kind == "const":
                zeros |= (~source.data >> start & ones(length)) << place
                set_bits |= (source.data >> start & ones(length)) << place
            elif source.kind == "lanewise":
                lane, low = divmod(start, own := source.data.result.width)
                if length == own == width and not low:
                    return self._lanes[source][lane]
                lanes = list(enumerate(self._lanes[source][lane : -(-(start + length) // own)]))
                zeros |= (sum(known.zeros << at * own for at, known in lanes) >> low & ones(length)) << place
                set_bits |= (sum(known.ones << at * own for at, known in lanes) >> low & ones(length)) << place
            place += length
        return Known.of_bits(width, zeros, set_bits)


def _result(op: Op, operands: Sequence[Known]) -> Known:
    if op.name == "table":
        return Known.of_values(op.result.width, op.params)
    return operands[0] if op.name == "bitcast" else transfer(op, *operands)


def _is_defined(op: Op, a: Known, b: Known) -> bool:
    if op.name in ("fptosi", "fptoui") or (op.name in SHIFTS and b.unsigned.high >= b.width):
        return False
    return all(_holds(flag, op, a, b) for flag in op.flags if flag in POISON_FLAGS)


def _holds(flag: str, op: Op, a: Known, b: Known) -> bool:
    match flag:
        case "nsw" | "nuw":
            x, y = (a.signed, b.signed) if flag == "nsw" else (a.unsigned, b.unsigned)
            if op.name in _EXACT:
                extremes = [_EXACT[op.name](*pair) for pair in product(x, b.unsigned if op.name == "shli" else y)]
            elif op.name in ("trunci", "absi"):
                extremes = list(x if op.name == "trunci" else map(abs, x))
            else:
                return False
            least = -(1 << op.result.width - 1) if flag == "nsw" else 0
            return least <= min(extremes) and max(extremes) <= least + ones(op.result.width)
        case "disjoint":
            return a.zeros | b.zeros == ones(a.width)
        case "nneg":
            return a.signed.low >= 0
        case "samesign":
            return min(a.signed.low, b.signed.low) >= 0 or max(a.signed.high, b.signed.high) < 0
        case "exact":
            return op.name in SHIFTS and not ~a.zeros & ones(b.unsigned.high)
    return False
