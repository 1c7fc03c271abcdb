"""`ldexpf` as a product with a power of two. Plain C decodes small floats so.

Its operands must read so few bits that all their values can be tried. This is trusted.
"""

from functools import lru_cache
from itertools import accumulate

import numpy as np

from egvec.ir.evaluate import Samples, run
from egvec.ir.ops import op_on
from egvec.ir.program import Program, Value
from egvec.ir.scalars import apply
from egvec.ir.terms import Term, const, lanewise, part, transform, variable, walk
from egvec.ir.types import F32, I16, I32, Type
from egvec.passes.vectorize.memory import Refused

_FLOAT = np.finfo(np.float32)


def ldexp(x: Term, exponent: Term) -> Term:
    inputs = [term for term in walk([x, exponent]) if term.kind == "input"]
    *starts, bits = accumulate((term.bits for term in inputs), initial=0)
    if bits > I16.width:
        raise Refused("it calls ldexpf on more than 16 bits")
    views = {term: part(variable(0, I16.width), start, term.bits) for term, start in zip(inputs, starts)}
    if not _is_in_range(*transform([x, exponent], lambda term: views.get(term, term))):
        raise Refused("its ldexpf may set errno")
    biased = apply("addi", exponent, const(_FLOAT.maxexp - 1, I32.width))
    return lanewise(op_on("mulf", F32), x, apply("shli", biased, const(_FLOAT.nmant, I32.width)))


@lru_cache(maxsize=64)
def _is_in_range(x: Term, exponent: Term) -> bool:
    """Whether the power is always a normal number, and so is the result unless `x` is zero."""
    program = Program((Type(I16),), (Value(x, Type(F32)), Value(exponent, Type(I32))))
    every = np.arange(1 << I16.width, dtype=np.uint64)[:, None]
    outputs = run(program, [Samples.of_lanes(every, I16.width)], len(every)).outputs
    reals, exponents = (each.lanes(I32.width).astype(np.uint32) for each in outputs)
    with np.errstate(all="ignore"):
        powers = np.ldexp(1.0, exponents.view(np.int32))
        sizes = np.concatenate([powers, (powers * reals.view(np.float32))[reals.view(np.float32)[:, 0] != 0]])
    return bool(((np.abs(sizes) >= _FLOAT.tiny) & (np.abs(sizes) <= _FLOAT.max)).all())
