"""Respells text for the parser that egvec uses, and back again for the MLIR that wrote it."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from egvec.frontend.dialects.constants import nested_list
from egvec.frontend.dialects.names import OPS_SINCE
from egvec.frontend.mlir.text import as_written
from egvec.frontend.mlir.text.spelling_table import SPELLINGS
from egvec.frontend.mlir.text.tokens import shielded, without_comments

OLDEST, STOCK, NEWEST = 17, 22, 23
_SIGNS_SINCE = {
    **OPS_SINCE,
    **dict.fromkeys(("overflow<", "output_shape ["), 18),
    **dict.fromkeys(("gpu.warp_execute_on_lane_0", "cluster(size", "cluster_stride", "op_bundle_sizes"), 20),
    "#gpu.barrier_scope": 23,
}
_OLD_WARP_REGION, _WARP_REGION_MOVED = "vector.warp_execute_on_lane_0", 20
_BOOLEANS = re.compile(r'dense<"0x([\da-fA-F]++)">( *+: *+\w++<((?:[1-9]\d{0,18}x){1,64})i1>)')


@dataclass(frozen=True)
class Origin:
    """The versions of MLIR that could have written a text, and the rows of the table that it shows either way."""

    oldest: int = OLDEST
    newest: int = NEWEST
    shows_old: frozenset[int] = frozenset()
    shows_new: frozenset[int] = frozenset()
    old_warp_regions: bool = False
    hex_booleans: bool = False

    def before(self, version: int) -> Origin:
        return replace(self, newest=min(self.newest, version - 1))

    def exactly(self, version: int) -> Origin:
        return Origin(version, version, old_warp_regions=version < _WARP_REGION_MOVED, hex_booleans=self.hex_booleans)

    def prefers_old(self, row: int) -> bool:
        """Whether to write that row's old spelling: as the text did, or else as most of its possible versions would."""
        if row in self.shows_old or row in self.shows_new:
            return row in self.shows_old
        versions, spelling = range(min(self.oldest, self.newest), self.newest + 1), SPELLINGS[row]
        return sum(each < spelling.since for each in versions) > sum(each >= spelling.new_since for each in versions)

    @property
    def lacks(self) -> frozenset[str]:
        """A text that is evidently older than the stock tools is trusted with no op newer than it shows."""
        version = min(self.oldest, self.newest) if self.newest < STOCK else NEWEST
        return frozenset(name for name, since in OPS_SINCE.items() if since > version)


def respell(text: str) -> tuple[str, Origin]:
    """The text for the parser, on the same lines, and what its spellings tell."""
    given, unshield = shielded(without_comments(text))
    code, old = given, set()
    for row, spelling in enumerate(SPELLINGS):
        code, count = re.subn(spelling.old, spelling.to_new, code)
        if count:
            old.add(row)
    new = {row for row, spelling in enumerate(SPELLINGS) if spelling.new and re.search(spelling.new, given)}
    oldest = [SPELLINGS[row].new_since for row in new]
    oldest += [since for sign, since in _SIGNS_SINCE.items() if sign in given]
    origin = Origin(
        max(oldest, default=OLDEST),
        min((SPELLINGS[row].since - 1 for row in old), default=NEWEST),
        frozenset(old),
        frozenset(new),
        _OLD_WARP_REGION in given,
        _BOOLEANS.search(unshield(given)) is not None,
    )
    if origin.old_warp_regions:
        code, origin = _warp_regions_in("gpu", code), origin.before(_WARP_REGION_MOVED)
    code = unshield(code)
    if (unpacked := _BOOLEANS.sub(_unpacked, code)) != code:
        origin = origin.before(NEWEST)
    elif origin.hex_booleans:
        origin = replace(origin, oldest=NEWEST)
    return unpacked, origin


def to_new(text: str) -> str:
    return respell(text)[0]


def spelled_for(origin: Origin, text: str) -> str:
    """Respells what egvec's MLIR has printed for the version that wrote the input."""
    code, unshield = shielded(as_written.restore(text))
    for row, spelling in enumerate(SPELLINGS):
        if spelling.new and origin.prefers_old(row):
            code = re.sub(spelling.new, spelling.to_old, code)
    code = unshield(_warp_regions_in("vector", code) if origin.old_warp_regions else code)
    if not origin.hex_booleans:
        return _BOOLEANS.sub(_as_list, code)
    return _BOOLEANS.sub(_packed, code) if origin.newest < NEWEST else code


def to_old(text: str) -> str:
    """Respells what egvec's MLIR has printed for the stock tools."""
    return spelled_for(Origin().exactly(STOCK), text)


def _warp_regions_in(dialect: str, text: str) -> str:
    """Moves each warp region to the dialect, with its own terminator but not that of a `vector.mask`."""
    is_warp, opening = [False], False

    def token(found: re.Match[str]) -> str:
        nonlocal opening
        if found[0] == "{":
            is_warp.append(opening)
            opening = False
        elif found[0] == "}":
            del is_warp[max(1, len(is_warp) - 1) :]
        elif found[1] == "warp_execute_on_lane_0" or (found[1] == "yield" and is_warp[-1]):
            opening = found[1] != "yield"
            return f"{dialect}.{found[1]}"
        return found[0]

    return re.sub(r"//.*|<\{[^{}]*+\}>|[{}]|\b(?:vector|gpu)\.(yield|warp_execute_on_lane_0)\b", token, text)


# In hex, MLIR 22 packs booleans eight to a byte, and later versions give each its own. Lists mean the same to all.
def _booleans(found: re.Match[str]) -> tuple[np.ndarray, list[int]]:
    data = bytes.fromhex(found[1]) if len(found[1]) % 2 == 0 else b""
    return np.frombuffer(data, np.uint8), [int(size) for size in found[3].split("x")[:-1]]


def _unpacked(found: re.Match[str]) -> str:
    data, shape = _booleans(found)
    lanes = math.prod(shape)
    if len(data) != (lanes + 7) // 8 or len(data) == lanes:
        return found[0]
    return f'dense<"0x{np.unpackbits(data, count=lanes, bitorder="little").tobytes().hex()}">{found[2]}'


def _packed(found: re.Match[str]) -> str:
    return f'dense<"0x{np.packbits(_booleans(found)[0], bitorder="little").tobytes().hex().upper()}">{found[2]}'


def _as_list(found: re.Match[str]) -> str:
    data, shape = _booleans(found)
    return f"dense<{nested_list(['true' if byte else 'false' for byte in data], shape)}>{found[2]}"
