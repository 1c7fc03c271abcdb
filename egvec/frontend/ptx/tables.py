"""The entries of a module's small constant arrays."""

import re

from egvec.frontend.dialects.read.lookups import MAX_IN_MEMORY
from egvec.frontend.ptx.module import Module


def table_in(module: Module, name: str, width: int) -> list[int]:
    """Nothing unless it is a constant of a few entries of that many bits. Compilers write every array as bytes."""
    if name not in module.constants:
        return []
    declared = rf"\.align\s+(\d+)\s+\.b8\s+{re.escape(name)}\[(\d{{1,4}})\]\s*=\s*\{{([\d,\s]*)\}}\s*;"
    if not (found := re.search(declared, module.outside)):
        return []
    size, length = width // 8, int(found[2])
    if int(found[1]) % size or length % size or length > size * MAX_IN_MEMORY:
        return []
    data = bytes(map(int, re.findall(r"\d+", found[3]))).ljust(length, b"\0")
    return [int.from_bytes(data[at : at + size], "little") for at in range(0, length, size)]
