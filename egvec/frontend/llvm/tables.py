"""Loads from small constant arrays, which are read as lookups."""

import re
from collections import Counter
from typing import NamedTuple

from egvec.frontend.dialects.read.lookups import MAX_IN_MEMORY
from egvec.frontend.llvm.constants import constant_lanes, plain_type
from egvec.frontend.llvm.instructions import Typed
from egvec.frontend.llvm.module import NAME, Function, Module, locals_in

_SCALAR = r"(?:i(?:8|16|32|64)|half|b?float|double)"
# With no other words: one that the linker or the host may give other contents is no table.
_DEFINITION = re.compile(
    r"(?:(?:private|internal|linkonce_odr|weak_odr|dso_local|hidden|protected|\w*unnamed_addr|addrspace\(\d+\)) )*"
    rf'constant \[(\d+) x ({_SCALAR})\] (?:\[([^][]*)\]|c"([^"]*)")'
)
# Without one of these flags, an index that is out of range could wrap around to an entry.
_ADDRESS = re.compile(
    rf"getelementptr (?:(?:inbounds|nusw|nuw) )+(?:\[\d+ x (?P<entry>{_SCALAR})\]|(?P<step>\[\d+ x i8\]|{_SCALAR})), "
    rf"ptr(?: addrspace\(\d+\))? (?:addrspacecast \(ptr addrspace\(\d+\) )?@(?P<table>{NAME})(?: to ptr\))?"
    rf"(?(entry), i\d+ 0), (?P<type>i(?:8|16|32|64)) (?P<index>%{NAME})"
)
_LOAD = re.compile(rf"load ({_SCALAR}), ptr(?: addrspace\(\d+\))? (%{NAME})(?:, align \d+)?")


class Lookup(NamedTuple):
    address: int  # The position of the `getelementptr`, which nothing else uses.
    table: Typed  # As a constant vector.
    entry: Typed  # The index.


def lookups_in(function: Function, module: Module) -> dict[int, Lookup]:
    """By the position of the load."""
    steps = (
        (at, each) for at, each in enumerate(function.body) if each.opcode == "getelementptr" and "@" in each.source
    )
    addresses = {each.name: (at, found) for at, each in steps if (found := _ADDRESS.fullmatch(each.code))}
    uses = Counter(name for each in function.body for name in locals_in(each.source)) if addresses else Counter()
    lookups = {}
    for position, statement in enumerate(function.body if addresses else ()):
        if (load := _LOAD.fullmatch(statement.code)) and load[2] in addresses and uses[load[2]] == 2:
            at, address = addresses[load[2]]
            table, step = _table(module, address["table"], load[1]), address["entry"] or address["step"]
            if table and _bytes(step) == _bytes(load[1]):
                lookups[position] = Lookup(at, table, (address["type"], address["index"]))
    return lookups


def _bytes(type: str) -> int:
    return plain.bits // 8 if (plain := plain_type(type)) else int(type[1:].split()[0])


def _table(module: Module, name: str, element: str) -> Typed | None:
    found = _DEFINITION.match(module.globals.get(name, ""))
    if not found or found[2] != element or not 0 < int(found[1]) <= MAX_IN_MEMORY:
        return None
    characters = re.findall(r"\\\\|\\[\da-fA-F]{2}|.", found[4] or "")
    entries = found[3] or ", ".join(f"i8 {int(c[1:], 16) if len(c) == 3 else ord(c[0])}" for c in characters)
    type, text = f"<{found[1]} x {element}>", f"<{entries}>"
    plain = plain_type(type)
    lanes = constant_lanes(text, plain) if plain else None
    return (type, text) if lanes and len(lanes) == int(found[1]) and None not in lanes else None
