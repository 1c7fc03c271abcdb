"""Brings bytes from memory or from other registers to their places in one register.

A move is built of steps that are each one instruction, so that its price is known. They are written as shuffles, for
which LLVM picks the instructions.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import zip_longest

from egvec.ir.terms import Op
from egvec.ir.types import integer
from egvec.search.slp.registers import GivenUp, Register, Registers, cost_of
from egvec.target.simd import CHUNK

Origin = int | Register  # The number of an input, or a register.
Byte = tuple[Origin, int]
Wanted = tuple[Byte | None, ...]  # None where any byte will do.
ZERO: Byte = (-1, 0)
_Window = tuple[int, int, int]  # An input, a first byte and a length.
_FEW_WINDOWS = 4
_CHUNK = CHUNK // 8
_UNITS = (16, 8, 4, 2, 1)


def _taken(wanted: Wanted) -> list[tuple[int, Byte]]:
    """The bytes that come from somewhere, with their places."""
    return [(place, byte) for place, byte in enumerate(wanted) if byte and byte is not ZERO]


def _replaced(wanted: Wanted, change: Callable[[int, Byte], Byte | None]) -> Wanted:
    """With each of those changed."""
    return tuple([change(place, byte) if byte and byte is not ZERO else byte for place, byte in enumerate(wanted)])


def _unit_of(wanted: Wanted) -> int:
    """The widest lanes that move whole."""

    def moves_whole(unit: int) -> bool:
        starts: dict[int, Byte] = {}
        for place, byte in enumerate(wanted):
            if byte:
                start = byte if byte is ZERO else (byte[0], byte[1] - place % unit)
                if starts.setdefault(place // unit, start) != start or (
                    not isinstance(start[0], int) and start[1] % unit
                ):
                    return False
        return True

    return next(unit for unit in _UNITS if unit == 1 or moves_whole(unit))


def _completed(picks: Sequence[int | None], unit: int) -> list[int]:
    """A lane that is partly wanted moves whole, and one that is not wanted stays."""
    starts = {place // unit: pick - place % unit for place, pick in enumerate(picks) if pick is not None}
    return [starts.get(place // unit, place - place % unit) + place % unit for place in range(len(picks))]


@cache
def _patterns(size: int) -> list[tuple[str, int, tuple[int, ...]]]:
    """The fixed shuffles of two registers, each with the key of its price and the bytes of its lanes."""
    found = []
    for unit in _UNITS[1:]:
        lanes = _CHUNK // unit
        for half in (0, 1):
            zipped = [(lane % 2, lane // 2 + half * lanes // 2) for lane in range(lanes)]
            unzipped = [divmod(2 * lane + half, lanes) for lane in range(lanes)]
            found += [("unpack", unit, zipped), (f"pack-i{8 * unit}", unit, unzipped)]
    found += [("align", 1, [divmod(lane + by, _CHUNK) for lane in range(_CHUNK)]) for by in range(1, _CHUNK)]

    def picks(unit: int, lanes: list[tuple[int, int]], swap: int) -> tuple[int, ...]:
        starts = [(which ^ swap) * size + lane * unit for which, lane in lanes]
        return tuple(
            chunk + start + byte for chunk in range(0, size, _CHUNK) for start in starts for byte in range(unit)
        )

    return [(key, unit, picks(unit, lanes, swap)) for key, unit, lanes in found for swap in (0, 1)]


def _least(options: Iterable[Register | None]) -> Register:
    if not (found := [each for each in options if each]):
        raise GivenUp
    return min(found, key=lambda register: cost_of([register]))


class Mover:
    def __init__(self, registers: Registers) -> None:
        self.registers, self.size = registers, registers.size
        self._shuffles = [each for each in registers.simd.lookups if registers.has(each.name) and each.registers <= 2]
        self._known: dict[Wanted, Register] = {}

    @property
    def work(self) -> int:
        return len(self._known) * self.size

    def move(self, wanted: Wanted) -> Register:
        if (found := self._known.get(wanted)) is None:
            origins = list(dict.fromkeys(byte[0] for byte in wanted if byte and byte is not ZERO))
            in_registers = [origin for origin in origins if isinstance(origin, Register)]
            if not origins:
                found = self.registers.constant(0)
            else:
                found = self._shuffled(wanted, in_registers) if in_registers == origins else self._loaded(wanted)
            self._known[wanted] = found
        return found

    def extended(self, wanted: Wanted, narrow: int, wide: int, name: str) -> Register | None:
        """By one instruction, where the low bytes of the lanes lie side by side. The widths are in bytes."""
        low = [(place // wide * narrow + place % wide, byte) for place, byte in _taken(wanted)]
        origin, start, size = low[0][1][0], low[0][1][1] - low[0][0], self.size // wide * narrow
        if any(byte and (byte is ZERO) != (place % wide >= narrow) for place, byte in enumerate(wanted)):
            return None
        if start < 0 or any(byte != (origin, start + place) for place, byte in low):
            return None
        if isinstance(origin, Register):
            source = None if start % size else self.registers.part(origin, start, size)
        else:
            source = self.registers.load(origin, start, size) if start + size <= self.registers.sizes[origin] else None
        return source and self.registers.applied(Op(name, (integer(8 * narrow),), integer(8 * wide)), source)

    def _extensions(self, wanted: Wanted) -> Iterator[Register | None]:
        places = {place % 8 for place, _ in _taken(wanted)}
        for narrow, wide in ((1, 2), (1, 4), (2, 4), (1, 8), (2, 8), (4, 8)):
            if all(place % wide < narrow for place in places):
                yield self.extended(wanted, narrow, wide, "extui")

    def _shuffled(self, wanted: Wanted, sources: list[Register]) -> Register:
        single = self._in_one_step(wanted, sources)
        if single and (single in sources or single.cost <= self.registers.price("extui")):
            return single
        return _least([single, *self._in_steps(wanted, sources, bool(single))])

    def _in_steps(self, wanted: Wanted, sources: list[Register], has_one: bool) -> Iterator[Register | None]:
        has_zeros = ZERO in wanted
        if len(sources) == 1:
            yield from self._extensions(wanted)
        if has_zeros:
            mask = sum(0xFF << 8 * place for place, byte in enumerate(wanted) if byte is not ZERO)
            yield self.registers.logic(
                "andi", self.move(tuple(None if byte is ZERO else byte for byte in wanted)), mask
            )
        if has_one:
            return
        crosses = any(byte[1] // _CHUNK != place // _CHUNK for place, byte in _taken(wanted))
        if crosses and not self._can_permute(_unit_of(wanted)):
            yield self._by_chunks(wanted)
        elif len(sources) > 1:
            yield self._merged(wanted, sources, by_zeros=has_zeros or not self._can_permute(_unit_of(wanted)))
            if not crosses and _unit_of(wanted) > 1 and len(sources) == 2 and not has_zeros:
                yield self._merged(wanted, sources, by_zeros=True)

    def _can_permute(self, unit: int) -> bool:
        """Whether lanes of so many bytes can go anywhere in a register."""
        return unit == _CHUNK or any(each.width <= 8 * unit and not each.by_chunks for each in self._shuffles)

    def _in_one_step(self, wanted: Wanted, sources: list[Register]) -> Register | None:
        registers, size, has_zeros = self.registers, self.size, ZERO in wanted
        if len(sources) > 2:
            return None
        args = [*sources, registers.constant(0)] if has_zeros else sources
        starts: dict[Origin, int] = {source: number * size for number, source in enumerate(sources)}
        picks: list[int | None] = [None] * size  # Each numbers the bytes of the args, end to end.
        for place, byte in enumerate(wanted):
            if byte:
                picks[place] = len(sources) * size + place if byte is ZERO else starts[byte[0]] + byte[1]
        known = [(place, pick) for place, pick in enumerate(picks) if pick is not None]
        if all(place == pick for place, pick in known):
            return sources[0]
        unit, options = _unit_of(wanted), list[tuple[float, int, Sequence[int | None]]]()
        in_chunks = all(pick % size // _CHUNK == place // _CHUNK for place, pick in known)
        if len(args) == 2 and all(pick % size == place for place, pick in known):
            options.append((registers.price("default" if has_zeros else f"blend-i{8 * min(unit, 8)}"), unit, picks))
        elif len(args) == 2 and in_chunks:
            for key, own, pattern in _patterns(size):
                if all(
                    pattern[place] == pick or (has_zeros and min(pattern[place], pick) >= size) for place, pick in known
                ):
                    options.append((registers.price(key), own, pattern))
        if unit == _CHUNK and len(args) <= 2 and size > _CHUNK:
            options.append((registers.price("gather-i128"), unit, picks))
        for each in self._shuffles:
            needed = len(sources) + (has_zeros and not each.zero_from)
            if each.width <= 8 * unit and needed <= each.registers and (in_chunks or not each.by_chunks):
                options.append((registers.price(each.name), unit, picks))
        if not options:
            return None
        cost, unit, chosen = min(options, key=lambda option: option[0])
        return registers.moved(args, _completed(chosen, unit), unit, cost)

    def _merged(self, wanted: Wanted, sources: list[Register], by_zeros: bool) -> Register:
        """Each half of the sources is put in place. The two are blended, or else have zeros and are joined."""
        first, filler = set(sources[: len(sources) // 2]), ZERO if by_zeros else None

        def half(is_first: bool) -> Register:
            return self.move(_replaced(wanted, lambda _, byte: byte if (byte[0] in first) == is_first else filler))

        halves = half(True), half(False)
        if by_zeros:
            return self.registers.logic("ori", *halves)
        return self.move(_replaced(wanted, lambda place, byte: (halves[byte[0] not in first], place)))

    def _by_chunks(self, wanted: Wanted) -> Register:
        """First whole chunks come to where their bytes are wanted, as most shuffles cannot leave a chunk."""
        needed = [list[Byte]() for _ in range(self.size // _CHUNK)]
        for chunk, own in dict.fromkeys(
            (place // _CHUNK, (byte[0], byte[1] // _CHUNK)) for place, byte in _taken(wanted)
        ):
            needed[chunk].insert(0 if own[1] == chunk else len(needed[chunk]), own)
        holders: dict[tuple[int, Byte | None], Register] = {}
        for turn in zip_longest(*needed):
            held = self.move(tuple(own and (own[0], own[1] * _CHUNK + byte) for own in turn for byte in range(_CHUNK)))
            holders |= dict.fromkeys(enumerate(turn), held)

        def held_in(place: int, byte: Byte) -> Byte:
            return holders[place // _CHUNK, (byte[0], byte[1] // _CHUNK)], place - place % _CHUNK + byte[1] % _CHUNK

        return self.move(_replaced(wanted, held_in))

    def _loaded(self, wanted: Wanted) -> Register:
        windows, options = self._windows(wanted), list[Register | None]()
        if len(windows) <= _FEW_WINDOWS or self.size == _CHUNK:
            options.append(whole := self._through(wanted, [windows]))
            if whole.kind == "load" or not whole.varies:
                return whole
        if self.size > _CHUNK:
            starts = range(0, self.size, _CHUNK)
            options.append(self._through(wanted, [self._windows(wanted[at : at + _CHUNK]) for at in starts]))
        return _least([*options, *self._extensions(wanted), self._inserted(wanted)])

    def _through(self, wanted: Wanted, parts: list[list[_Window]]) -> Register:
        """Each part of the register has its own windows on memory. One that is shorter than the part is repeated."""
        size = self.size // len(parts)
        held = [self._holding([own or next(filter(None, turn)) for own in turn], size) for turn in zip_longest(*parts)]

        def nearest_copy(place: int, byte: Byte) -> Byte:
            for register, (input, start, length) in zip(held, parts[place // size]):
                if input == byte[0] and 0 <= byte[1] - start < length:
                    return register, place - place % length + byte[1] - start
            return byte

        return self.move(_replaced(wanted, nearest_copy))

    def _windows(self, wanted: Wanted) -> list[_Window]:
        needed, windows = defaultdict[int, dict[int, int]](dict), list[_Window]()
        for place, byte in enumerate(wanted):
            if byte and byte is not ZERO and isinstance(byte[0], int):
                needed[byte[0]].setdefault(byte[1], place)
        for input, places in needed.items():
            offsets, end = sorted(places), self.registers.sizes[input]
            most, reach = min(len(wanted), 1 << end.bit_length() - 1), offsets[-1] - offsets[0] + 1
            is_in_place = len({offset - place for offset, place in places.items()}) == 1
            length = most if is_in_place and reach > most // 2 else min(most, max(4, 1 << (reach - 1).bit_length()))
            in_place, aligned = offsets[0] - places[offsets[0]] % length, offsets[0] - offsets[0] % length
            count = -(-reach // length)
            starts = (in_place, aligned) if count == 1 else (aligned,)  # Neighbours share those that are aligned.
            first = next((each for each in starts if each >= 0 and offsets[-1] < each + count * length), offsets[0])
            for offset in offsets:
                if not windows or windows[-1][0] != input or offset >= windows[-1][1] + length:
                    windows.append((input, min(offset - (offset - first) % length, end - length), length))
        return windows

    def _holding(self, windows: list[_Window], size: int) -> Register:
        """A load can repeat four bytes or more by itself, and it can blend a chunk in."""
        registers = self.registers
        loads = [registers.load(*window) for window in windows]
        distinct = list(dict.fromkeys(loads))
        if loads[0].bits == registers.bits:
            return loads[0]
        starts = [sum(each.bits // 8 for each in distinct[:number]) for number in range(len(distinct))]
        picks = [starts[distinct.index(load)] + byte % (load.bits // 8) for load in loads for byte in range(size)]
        cost = (len(distinct) - 1) * registers.price("blend-i32")
        cost += sum(load.bits < 32 for load in distinct) * registers.price("broadcast")
        return registers.moved(distinct, picks, min(load.bits // 8 for load in distinct), cost)

    def _inserted(self, wanted: Wanted) -> Register | None:
        """Lane by lane."""
        registers, unit = self.registers, min(8, _unit_of(wanted))
        starts = {place // unit: (byte[0], byte[1] - place % unit) for place, byte in _taken(wanted)}
        loads = {}
        for lane, (input, start) in starts.items():
            if not isinstance(input, int) or not 0 <= start <= registers.sizes[input] - unit:
                return None
            loads[lane] = registers.load(input, start, unit)
        distinct = list(dict.fromkeys(loads.values()))
        lanes = (distinct.index(loads[lane]) if lane in loads else len(distinct) for lane in range(self.size // unit))
        chunks = len({lane * unit // _CHUNK for lane in loads})
        cost = len(loads) * registers.price("insert") + (chunks - 1) * registers.price("extract")
        picks = [lane * unit + byte for lane in lanes for byte in range(unit)]
        return registers.moved([*distinct, registers.constant(0)], picks, unit, cost)
