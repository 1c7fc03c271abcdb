"""A rewrite of MLIR text for an op that MLIR's own passes do not lower."""

import re
from itertools import count

from egvec.ir.types import Type, parse_type

_VALUE = r"%[\w#$.-]+"
_TYPE = r"(?:vector<\w+>|\w+)"


def with_uniform_contractions(text: str) -> str:
    """Widen the operands of each `vector.contract` to its accumulator's type, as the op's meaning has it."""
    numbers = count()

    def widened(op: re.Match[str]) -> str:
        result = parse_type(op["result"])
        casts, operands, types = "", [], []
        for value, spelled in (op.group("a", "a_type"), op.group("b", "b_type")):
            type = parse_type(spelled)
            if type is None or result is None:
                return op[0]
            wide = Type(result.element, type.shape)
            if wide != type:
                narrow, value = value, f"%widened.{next(numbers)}"
                casts += f"{value} = arith.{'extf' if wide.element.is_float else 'extsi'} {narrow} : {type} to {wide}\n"
            operands.append(value)
            types.append(str(wide))
        return f"{casts}{op['head']}{', '.join(operands)}{op['middle']}{', '.join(types)} into {result}"

    return re.sub(
        rf"(?P<head>{_VALUE}\s*=\s*vector\.contract[^%]*)(?P<a>{_VALUE}),\s*(?P<b>{_VALUE})(?P<middle>[^:]*:\s*)"
        rf"(?P<a_type>{_TYPE}),\s*(?P<b_type>{_TYPE})\s+into\s+(?P<result>{_TYPE})",
        widened,
        text,
    )
