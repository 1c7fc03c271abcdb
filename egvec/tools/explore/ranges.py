"""The values that a key is swept over."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from egvec.errors import InputError
from egvec.target.model import Target
from egvec.target.settings import numbers_named, with_settings

_ROWS = 6  # Of a map.


class KeyRange(NamedTuple):
    key: str
    low: float
    high: float

    def whole_values(self, target: Target) -> Sequence[int] | None:
        """The integers in the range that the key may take. None where it takes any number."""
        number = numbers_named(self.key, target)[0]
        values = range(math.ceil(self.low), math.floor(self.high) + 1)
        if number.field in ("warp_size", "register_bits"):
            return [1 << power for power in range(12) if 1 << power in values]
        return values if number.is_whole else None

    def check(self, target: Target) -> None:
        values = self.whole_values(target) if math.isfinite(self.high - self.low) else ()
        if self.low > self.high or (values is not None and not values):
            raise InputError(f"{self.key}={self.low:g}:{self.high:g}: no value of the key is in this range")
        for value in (values[0], values[-1]) if values else (self.low, self.high):
            with_settings(target, {self.key: value})

    def rows(self, target: Target) -> list[float]:
        """Evenly spread values, for the second key of a map."""
        shares, values = [row / (_ROWS - 1) for row in range(_ROWS)], self.whole_values(target)
        if values:
            return list(dict.fromkeys(values[round(share * (len(values) - 1))] for share in shares))
        return list(dict.fromkeys(round(self.low + share * (self.high - self.low), 6) for share in shares))
