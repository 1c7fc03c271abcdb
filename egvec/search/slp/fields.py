"""Builds a register of bit fields: a move brings their bytes, a shift puts them in place, and a mask clears the rest.

A lane may have several fields, such as the low and the high bits of a weight. The first of each lane make up one layer,
the second the next, and the layers are joined by `or`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import NamedTuple

from egvec.ir.ops import op_on
from egvec.ir.terms import Op
from egvec.ir.types import I1, I8, ones
from egvec.search.slp.moves import ZERO, Byte, Mover, Origin
from egvec.search.slp.registers import Register, cost_of


class Run(NamedTuple):
    origin: Origin
    start: int  # Its first bit there.
    place: int  # And here.
    length: int


Layer = Sequence[Run]
Method = Callable[[Layer, int], Register | None]  # Its second argument has the other bits that must be zero.


def _mask_of(layer: Layer) -> int:
    return sum(ones(run.length) << run.place for run in layer)


def _in_bytes(layer: Layer) -> Iterator[Run]:
    """Cut where a byte of the result ends."""
    for origin, start, place, length in layer:
        while length:
            taken = min(length, 8 - place % 8)
            yield Run(origin, start, place, taken)
            start, place, length = start + taken, place + taken, length - taken


class Placer:
    def __init__(self, mover: Mover) -> None:
        self.mover, self.registers, self.size = mover, mover.registers, mover.size
        self._whole: list[Method] = [
            *(
                partial(self._shifted, unit, rule)
                for unit in (2, 4, 8, 1)
                for rule in ("right", "left", "aligned", "near")
            ),
            self._by_matrix,
            self._by_windows,
            self._by_test,
        ]
        classes: list[Callable[[Run], int]] = [
            lambda run: (run.start - run.place) % 8,
            lambda run: run.place // 8 % 2,
            lambda run: run.place // 8 % 4,
        ]
        self._apart: list[Method] = [partial(self._in_classes, each) for each in classes]
        self._best: dict[object, Method] = {}

    def placed(self, layers: Sequence[Layer], wanted: int) -> Register:
        """`wanted` has the bits that count. Those in no field are zero."""
        runs = [run for layer in layers for run in layer]
        if not runs:
            return self.registers.constant(0)
        parts = [self._layer(layer, wanted & ~_mask_of(layer), self._whole + self._apart) for layer in layers]
        options = [reduce(partial(self.registers.logic, "ori"), parts)]
        if layers[1:]:  # They may all come by one move.
            options.append(self._layer(runs, wanted & ~_mask_of(runs), [self._by_matrix, self._apart[0]], options[0]))
        return min(options, key=lambda register: cost_of([register]))

    def _layer(
        self, layer: Layer, zeros: int, methods: Sequence[Method], otherwise: Register | None = None
    ) -> Register:
        """Like registers are built by the method that was best for the first."""
        if not any((run.start - run.place) % 8 for run in layer) and (
            found := self._shifted(self.size, "right", layer, zeros)
        ):
            return found
        first, origins = min(run.start for run in layer) // 8 * 8, list(dict.fromkeys(run.origin for run in layer))
        key = (
            len(methods),
            zeros,
            tuple([(origins.index(run.origin), run.start - first, run.place, run.length) for run in layer]),
        )
        if key in self._best and (found := self._best[key](layer, zeros)):
            return found
        options = {method: found for method in methods if (found := method(layer, zeros))}
        if not options:
            return otherwise or self._bit_by_bit(layer, zeros)
        best = self._best[key] = min(options, key=lambda method: cost_of([options[method]]))
        return options[best]

    def _bit_by_bit(self, layer: Layer, zeros: int) -> Register:
        """Pieces that lie within a byte both here and there can always be shifted."""
        classes, earlier = defaultdict[tuple[int, int], list[Run]](list), Counter[int]()
        for origin, start, place, length in _in_bytes(layer):
            first = min(length, 8 - start % 8)
            for run in (Run(origin, start, place, first), Run(origin, start + first, place + first, length - first)):
                if run.length:  # Those of a class move as far, and each into another byte.
                    classes[run.start % 8 - run.place % 8, earlier[run.place // 8]].append(run)
                    earlier[run.place // 8] += 1
        everything = zeros | _mask_of(layer)
        parts = (self._shifted(1, "aligned", runs, everything & ~_mask_of(runs)) for runs in classes.values())
        return reduce(partial(self.registers.logic, "ori"), filter(None, parts))

    def _in_classes(self, class_of: Callable[[Run], int], layer: Layer, zeros: int) -> Register | None:
        classes, everything = defaultdict(list), zeros | _mask_of(layer)
        for run in layer:
            classes[class_of(run)].append(run)
        if not 1 < len(classes) <= 4:
            return None
        parts = (self._layer(runs, everything & ~_mask_of(runs), self._whole) for runs in classes.values())
        return reduce(partial(self.registers.logic, "ori"), parts)

    def _shifted(self, unit: int, rule: str, layer: Layer, zeros: int) -> Register | None:
        """By a shift of lanes of `unit` bytes. The rule says where in its lane a field is brought to before that."""
        width, wanted, amounts = 8 * unit, list[Byte | None]([None] * self.size), dict[int, int]()
        base = min(run.start for run in layer) // 8 * 8 if rule == "near" else 0
        if rule == "near" and not base % width:
            return None
        for origin, start, place, length in layer:
            lane, low = divmod(place, width)
            if rule in ("right", "left"):
                amount = (start - low) % 8 if rule == "right" else -((low - start) % 8)
            else:
                amount = (start - base) % width - low
            at = low + amount
            if amounts.setdefault(lane, amount) != amount or at < 0 or max(at, low) + length > width:
                return None
            for byte in range(at // 8, (at + length + 7) // 8):
                own = origin, (start - at) // 8 + byte
                if wanted[lane * unit + byte] not in (None, own):
                    return None
                wanted[lane * unit + byte] = own
        if min(amounts.values()) < 0 < max(amounts.values()):
            return None
        common = next(iter(amounts.values()))
        shifts = [amounts.get(lane, common) for lane in range(self.size // unit)]

        # What the shift would bring into the bits that must be zero.
        lanes = ((zeros >> lane * width & ones(width)) << width + by >> width for lane, by in enumerate(shifts))
        feared = sum((bits & ones(width)) << lane * width for lane, bits in enumerate(lanes))

        def shifted(bytes: list[Byte | None]) -> Register:
            name = "shli" if min(shifts) < 0 else "shrui"
            return self.registers.shifted(name, width, self.mover.move(tuple(bytes)), list(map(abs, shifts)))

        in_the_way = {place for place, bits in enumerate(feared.to_bytes(self.size, "little")) if bits}
        if not in_the_way:
            return shifted(wanted)
        masked = self.registers.logic("andi", shifted(wanted), _mask_of(layer))
        if any(wanted[place] for place in in_the_way):
            return masked
        cleared = shifted([ZERO if place in in_the_way else byte for place, byte in enumerate(wanted)])
        return min(cleared, masked, key=lambda register: cost_of([register]))

    def _by_matrix(self, layer: Layer, zeros: int) -> Register | None:
        if not self.registers.has(name := self.registers.simd.byte_matrix):
            return None
        wanted, rows = list[Byte | None]([None] * self.size), dict[int, int]()
        for origin, start, place, length in _in_bytes(layer):
            if start % 8 + length > 8 or wanted[place // 8] not in (None, (origin, start // 8)):
                return None
            wanted[place // 8] = origin, start // 8
            for bit in range(length):
                row = 1 << start % 8 + bit
                if rows.setdefault(place // 64 * 8 + 7 - place % 8 - bit, row) != row:
                    return None
        for place in range(self.size):
            if zeros >> 8 * place & _mask_under(rows, place // 8) and wanted[place]:
                return None
            wanted[place] = wanted[place] or (ZERO if zeros >> 8 * place & 0xFF else None)
        matrices = self.registers.of_lanes((rows.get(row, 0) for row in range(self.size)), 8)
        return self.registers.instruction(name, self.mover.move(tuple(wanted)), matrices)

    def _by_windows(self, layer: Layer, zeros: int) -> Register | None:
        if not self.registers.has(name := self.registers.simd.byte_windows):
            return None
        words, wanted, starts = defaultdict(list), list[Byte | None]([None] * self.size), dict[int, int]()
        for run in _in_bytes(layer):
            words[run.place // 64].append(run)
        least, most = min(run.start for run in layer) // 8, max(run.start + run.length - 1 for run in layer) // 8
        for word, runs in words.items():
            base = least if most - least < 8 else min(run.start for run in runs) // 8
            for origin, start, place, length in runs:
                own = (start - 8 * base - place % 8) % 64
                if (
                    origin != runs[0].origin
                    or start + length > 8 * base + 64
                    or starts.setdefault(place // 8, own) != own
                ):
                    return None
                for byte in range(start // 8, (start + length + 7) // 8):
                    wanted[8 * word + byte - base] = origin, byte
        controls = self.registers.of_lanes((starts.get(place, 0) for place in range(self.size)), 8)
        found = self.registers.instruction(name, controls, self.mover.move(tuple(wanted)))
        return self.registers.logic("andi", found, _mask_of(layer)) if zeros else found

    def _by_test(self, layer: Layer, zeros: int) -> Register | None:
        """A single bit fills its byte by a comparison."""
        bits = {run.place // 8: run for run in layer if run.length == 1}
        if len(bits) < len(layer):
            return None
        registers, runs = self.registers, [bits.get(place) for place in range(self.size)]
        tested = registers.of_lanes((1 << run.start % 8 if run else 0 for run in runs), 8)
        brought = self.mover.move(tuple(run and (run.origin, run.start // 8) for run in runs))
        is_set = registers.applied(op_on("cmpi", I8, "eq"), registers.logic("andi", brought, tested), tested)
        filled = registers.applied(Op("extsi", (I1,), I8), is_set, cost=0)
        return registers.logic("andi", filled, _mask_of(layer)) if zeros else filled


def _mask_under(rows: dict[int, int], word: int) -> int:
    """The bits of a byte that the matrix of its word may set."""
    return sum(1 << bit for bit in range(8) if 8 * word + 7 - bit in rows)
