"""The diagram of which input bits land where: inputs above, results below, and ribbons between them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise, zip_longest

from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.path import Path

from egvec.tools.explore.html.canvas import BLANK, FILLS, INK, MUTED, WIDE, Labels, axes_in, figure_of, fitted, width_of
from egvec.tools.explore.records import BitRun, IslandBits, Row, Stretch

RowLane = tuple[int, int]  # A row's number, and the lane's within it.
_INPUTS, _LANES, _RIBBONS = 8, 64, 96  # The most that are drawn. The lanes are those of all the inputs.
_HEIGHT, _BAR, _TEXT = 216, 22, 38  # Of the figure, of a row of bits, and of the names and numbers beside one.
_ROW_GAP, _LANE_GAP, _WIDEST_BIT = 24, 3, 16


class _LaneStrip:
    """Lanes side by side, with bit 0 of each on its left. A narrow lane is stretched, so that it can be seen."""

    def __init__(self, rows: Sequence[Row], lanes: Sequence[RowLane], bottom: float) -> None:
        self.rows, self.bottom = rows, bottom
        counts, widest = Counter(row for row, _ in lanes), max((rows[row].width for row, _ in lanes), default=1)
        shares = {row: max(rows[row].width, widest / 4) for row in counts}
        gaps = [0, *(_gap(*pair) for pair in pairwise(lanes))]
        total = sum(shares[row] for row, _ in lanes) or 1
        scale = min((WIDE - 4 - sum(gaps)) / total, max(_WIDEST_BIT, 48 / widest))
        x, self.places = (WIDE - scale * total - sum(gaps)) / 2, dict[RowLane, tuple[float, float]]()
        for lane, gap in zip(lanes, gaps):
            left = x + gap
            x = left + scale * shares[lane[0]]
            self.places[lane] = (left, x)

    def has(self, row: int, bit: int) -> bool:
        return (row, bit // self.rows[row].width) in self.places

    def extent(self, row: int, low: int, length: int) -> tuple[float, float]:
        width = self.rows[row].width
        (left, right), first = self.places[row, low // width], low % width
        return left + (right - left) * first / width, left + (right - left) * (first + length) / width

    def box(self, left: float, right: float) -> list[tuple[float, float]]:
        return [(left, self.bottom), (right, self.bottom), (right, self.bottom + _BAR), (left, self.bottom + _BAR)]

    def ticks(self, y: float, length: float) -> Iterator[list[tuple[float, float]]]:
        """Between bits, or between bytes where bits are too fine."""
        for (row, _), (left, right) in self.places.items():
            width = self.rows[row].width
            step = 1 if (right - left) / width >= 3 else 8
            for bit in range(step, width, step):
                x = left + (right - left) * bit / width
                yield [(x, y), (x, y + length)]

    def label(self, labels: Labels, numbers_at: float, names_at: float) -> None:
        for row, group in groupby(self.places.items(), lambda item: item[0][0]):
            lanes, (name, type) = list(group), (self.rows[row].name, self.rows[row].type)
            left, right = lanes[0][1][0], lanes[-1][1][1]
            room = right - left + _ROW_GAP - 6 if len(lanes) < len(self.places) else WIDE
            title = f"{name} : {type}" if width_of(f"{name} : {type}") <= room else name
            centres = [((left + right) / 2 + shift, names_at) for shift in (0, 10, -10)]
            labels.put(fitted(title, room), centres, weight="bold")
            step = int(width_of(f"{lanes[-1][0][1]} ") // ((right - left) / len(lanes) + _LANE_GAP) + 1)
            for (_, number), place in lanes[::step] if self.rows[row].lanes > 1 else ():
                labels.put(str(number), [(sum(place) / 2, numbers_at)], color=MUTED, size=10)


class Wiring:
    def __init__(self, island: IslandBits) -> None:
        self.island = island
        sources = [source for run in island.runs for source in run.sources]
        self.read = list(dict.fromkeys(_lane(island.inputs, source.input, source.low) for source in sources))
        self.above = _LaneStrip(island.inputs, self._input_lanes(), _HEIGHT - _TEXT - _BAR)
        results = dict.fromkeys(_lane(island.results, run.result, run.low) for run in island.runs)
        self.below = _LaneStrip(island.results, list(results), _TEXT)
        self.ribbons = [(s, run) for run in island.runs for s in run.sources if self.above.has(s.input, s.low)]
        self.fills = self._fills()
        self.drawn = self.ribbons
        if len(self.ribbons) > _RIBBONS:  # They would be a blur, so only those of the first runs are drawn.
            _, last = self.ribbons[_RIBBONS // 3]
            self.drawn = [(s, run) for s, run in self.ribbons if (run.result, run.low) <= (last.result, last.low)]

    def _input_lanes(self) -> list[RowLane]:
        """Whole inputs if they fit, so that what is dropped shows too. Else the first lanes that are read."""
        rows = sorted(list(dict.fromkeys(row for row, _ in self.read))[:_INPUTS]) or [0]
        if sum(self.island.inputs[row].lanes for row in rows) <= _LANES:
            return [(row, lane) for row in rows for lane in range(self.island.inputs[row].lanes)]
        own = [[lane for lane in self.read if lane[0] == row] for row in rows]
        in_turns = [lane for turn in zip_longest(*own) for lane in turn if lane]
        return sorted(in_turns[:_LANES])

    def _fills(self) -> dict[tuple[int, int], str]:
        """The colour of each input bit that is read. Bits that stay together share one. A spread sign has its own."""
        sources = [source for source, run in self.ribbons if source.length == run.length or run.kind == "computed"]
        starts = {(source.input, bit) for source in sources for bit in (source.low, source.low + source.length)}
        fills, count = {}, -1
        for row, bit in sorted({(s.input, bit) for s, _ in self.ribbons for bit in range(s.low, s.low + s.length)}):
            count += (row, bit) in starts or (row, bit - 1) not in fills or bit % self.island.inputs[row].width == 0
            fills[row, bit] = FILLS[count % len(FILLS)]
        return fills

    def cuts(self) -> Iterator[str]:
        """What the diagram leaves out."""
        lanes = sum(row.lanes for row in self.island.results)
        if len(self.below.places) < lanes:
            yield f"{len(self.below.places)} of the {lanes:,} result lanes are shown."
        if hidden := len(set(self.read) - set(self.above.places)):
            yield f"{hidden:,} of the {len(self.read):,} input lanes that they read are left out."
        elif len(self.above.places) < sum(row.lanes for row in self.island.inputs):
            yield "Input lanes that they do not read are left out."
        if len(self.drawn) < len(self.ribbons):
            yield "Only the first results have ribbons; the table has the rest."

    def plot(self) -> Figure:
        figure = figure_of(WIDE, _HEIGHT)
        axes, labels, above, below = axes_in(figure, 0, 0, 0, 0), Labels(figure), self.above, self.below
        axes.set(xlim=(0, WIDE), ylim=(0, _HEIGHT))
        axes.set_axis_off()
        paths = [self._ribbon(source, run) for source, run in self.drawn]
        uses = Counter(source for source, _ in self.drawn)  # A broadcast is faint, or it would hide the rest.
        tints = [(self.fills[source[:2]], 0.55 if uses[source] <= 4 else 0.16) for source, _ in self.drawn]
        axes.add_collection(PathCollection(paths, facecolors=tints, edgecolors="none"))

        boxes = [(above.box(*place), BLANK) for place in above.places.values()]
        for row, lane in above.places:
            width = above.rows[row].width
            boxes += self._painted(above, Stretch(row, lane * width, width), row, lane * width)
        for run in self.island.runs:
            left, right = below.extent(run.result, run.low, run.length)
            if run.kind in ("constant", "computed") or not above.has(*run.sources[0][:2]):
                boxes.append((below.box(left, right), MUTED if run.kind == "computed" else "white"))
            elif run.sources[0].length == run.length:
                boxes += self._painted(below, run.sources[0], run.result, run.low)
            else:
                boxes.append((below.box(left, right), self.fills[run.sources[0][:2]]))
            if word := next((word for word in _words(run) if 0.85 * width_of(word) + 2 <= right - left), ""):
                colour = "white" if run.kind == "computed" else INK
                x, y = (left + right) / 2, _TEXT + _BAR / 2 + 1
                axes.text(x, y, word, ha="center", va="center", color=colour, size=10)
        shapes, colours = map(list, zip(*boxes))
        axes.add_collection(PolyCollection(shapes, facecolors=colours, edgecolors="white", linewidths=0.5))
        lanes = [line.box(*place) for line in (above, below) for place in line.places.values()]
        axes.add_collection(PolyCollection(lanes, facecolors="none", edgecolors=INK, linewidths=0.8))
        ticks = [*above.ticks(above.bottom + _BAR, -4), *below.ticks(below.bottom, 4)]
        axes.add_collection(LineCollection([_joined(ticks)], colors=INK, linewidths=0.5, alpha=0.6))
        above.label(labels, _HEIGHT - _TEXT + 9, _HEIGHT - 11)
        below.label(labels, _TEXT - 9, 11)
        return figure

    def _painted(self, line: _LaneStrip, source: Stretch, row: int, low: int) -> Iterator[tuple[list, str]]:
        """Boxes in the colours of the source's bits, from that bit of the line on."""
        for colour, bits in groupby(range(source.length), lambda bit: self.fills.get((source.input, source.low + bit))):
            first, *rest = bits
            if colour:
                yield line.box(*line.extent(row, low + first, 1 + len(rest))), colour

    def _ribbon(self, source: Stretch, run: BitRun) -> Path:
        (a, b), (c, d) = self.above.extent(*source), self.below.extent(run.result, run.low, run.length)
        if run.kind == "computed":  # Its sources share it, so that each can be followed.
            share, place = (d - c) / len(run.sources), run.sources.index(source)
            c, d = c + share * place, c + share * (place + 1)
        top, bottom = self.above.bottom, self.below.bottom + _BAR
        half = (top + bottom) / 2
        points = [(a, top), (a, half), (c, half), (c, bottom), (d, bottom), (d, half), (b, half), (b, top), (a, top)]
        return Path(points, [Path.MOVETO, *[Path.CURVE4] * 3, Path.LINETO, *[Path.CURVE4] * 3, Path.CLOSEPOLY])


def _gap(left: RowLane, right: RowLane) -> int:
    """Wider where lanes are skipped, and widest between rows."""
    if left[0] != right[0]:
        return _ROW_GAP
    return _LANE_GAP if left[1] + 1 == right[1] else 2 * _LANE_GAP


def _lane(rows: Sequence[Row], row: int, bit: int) -> RowLane:
    return row, bit // rows[row].width


def _joined(segments: Iterable[list[tuple[float, float]]]) -> list[tuple[float, float]]:
    """The segments as one line with breaks, which is one element of the SVG."""
    return [point for segment in segments for point in (*segment, (float("nan"), float("nan")))] or [(0, 0)]


def _words(run: BitRun) -> list[str]:
    """What may be written on a run, the longest first."""
    if run.kind == "constant":
        return [f"{run.value:#x}" if run.value and run.value > 1 else str(run.value), "c"]
    if run.kind == "computed":
        return [fitted(run.op, WIDE), "f"]
    times = f"\N{MULTIPLICATION SIGN}{run.length}" if run.sources[0].length < run.length else ""
    return [f"not {times}".strip(), f"~{times}", "~"] if run.kind == "inverse" else [times]
