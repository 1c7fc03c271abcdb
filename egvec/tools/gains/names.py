"""Kernels' names as their source has them."""

import ctypes
import re
from functools import cache


@cache
def demangled(symbol: str) -> str:
    """Without its result and its parameters, as in `ns::matvec<4, true>`."""
    if not symbol.startswith("_Z"):
        return symbol
    demangle = ctypes.CDLL("libstdc++.so.6").__cxa_demangle
    demangle.restype = ctypes.c_char_p
    # Before GCC 13 it does not know `_Float16`, but it knows `half`.
    if not (whole := demangle(symbol.replace("DF16_", "Dh").encode(), None, None, None)):
        return symbol
    text, depth = whole.decode(), 0
    for bracket in reversed(list(re.finditer("[()]", text))):
        depth += 1 if bracket[0] == ")" else -1
        if not depth:
            return str(text[: bracket.start()].removeprefix("void "))
    return str(text)
