"""`ldexpf` of what one byte holds, as a table. Plain C decodes small floats so. This is trusted."""

from functools import lru_cache

import numpy as np

from egvec.ir.evaluate import Samples, run
from egvec.ir.program import Program, Value
from egvec.ir.terms import Term, transform, variable, walk
from egvec.ir.types import F32, I8, I32, Type
from egvec.passes.vectorize.memory import Refused, looked_up


def ldexp(x: Term, exponent: Term, sets_errno: bool) -> Term:
    inputs = [term for term in walk([x, exponent]) if term.kind == "input"]
    if [term.bits for term in inputs] != [I8.width]:
        raise Refused("it calls ldexpf on more than a byte")
    x, exponent = transform([x, exponent], lambda term: variable(0, I8.width) if term is inputs[0] else term)
    return looked_up(_entries(x, exponent, sets_errno), inputs[0], F32)


@lru_cache(maxsize=64)
def _entries(x: Term, exponent: Term, sets_errno: bool) -> list[int]:
    program = Program((Type(I8),), (Value(x, Type(F32)), Value(exponent, Type(I32))))
    every = np.arange(256, dtype=np.uint64)[:, None]
    outputs = run(program, [Samples.of_lanes(every, I8.width)], len(every)).outputs
    reals, exponents = (each.lanes(I32.width)[:, 0].astype(np.uint32) for each in outputs)
    with np.errstate(all="ignore"):
        results = np.ldexp(reals.view(np.float32), exponents.view(np.int32))
    is_normal = np.isfinite(results) & (np.abs(results) >= np.finfo(np.float32).tiny)
    if np.isnan(results).any() or (sets_errno and not (is_normal | (reals.view(np.float32) == 0)).all()):
        raise Refused("its ldexpf may set errno, or give a NaN")
    return list(map(int, results.view(np.uint32)))
