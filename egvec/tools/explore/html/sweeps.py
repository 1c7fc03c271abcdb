"""A sweep as score against its key, and a sweep of two keys as a map of winners."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from egvec.tables import figure as rounded
from egvec.tools.explore.html.canvas import INK, MUTED, NARROW, WIDE, Labels, axes_in, figure_of, fitted, width_of
from egvec.tools.explore.records import KeySweep

_CROWDED = 8  # Spans, past which a plot is wide.
_ROW = 38  # The height of one row of a map.


def plot_of(rows: Sequence[KeySweep], fills: Mapping[str, str]) -> Figure:
    """Draws one target's sweep, or the rows of its map."""
    return _map_plot(rows, fills) if rows[0].at else _sweep_plot(rows[0], fills)


def _sweep_plot(sweep: KeySweep, fills: Mapping[str, str]) -> Figure:
    figure = figure_of(WIDE if len(sweep.spans) > _CROWDED else NARROW, 290)
    axes, labels, edges = axes_in(figure, 66, 66, 22, 32), Labels(figure), _edges(sweep)
    _frame(axes, sweep)
    _shade(axes, sweep, fills, 0, 1, alpha=0.3, transform=axes.get_xaxis_transform())
    _shade(axes, sweep, fills, 0.9, 1, transform=axes.get_xaxis_transform())

    ends = [end for span in sweep.spans for end in (span.low, span.high)]
    own = [score for span in sweep.spans for score in span.scores]
    given = [score for span in sweep.spans for score in span.input_scores]
    axes.plot(ends, own, "o-", color=INK, markersize=3.5, clip_on=False, zorder=4, label="winner")
    axes.plot(ends, given, "--" if ends[0] < ends[-1] else "x", color=MUTED, linewidth=1.2, label="input")
    low, high = min(own + given), max(own + given)
    room = (high - low) or max(high, 1) / 2
    axes.set(ylim=(0 if low < high / 2 else max(0, low - 0.1 * room), high + 0.22 * room), ylabel="score")
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    _mark_current(axes, sweep, 0.9)

    top = axes.bbox.y1
    _name_winners(axes, sweep, labels, top - 0.05 * axes.bbox.height)
    axes.vlines(edges[1:-1], 0, 1, color=MUTED, linewidth=0.7, transform=axes.get_xaxis_transform())
    for span in sweep.spans[1:]:
        at = _x(axes, span.low)
        labels.put(rounded(span.low, 4), [(at, top + 9), (at, top + 22)])
    figure.legend(loc="lower center", ncols=3, borderaxespad=0.1)
    return figure


def _map_plot(rows: Sequence[KeySweep], fills: Mapping[str, str]) -> Figure:
    """Each row is a sweep at one value of the second key. Nothing is known between rows, so they do not touch."""
    is_crowded = any(len(row.spans) > _CROWDED for row in rows)
    figure = figure_of(WIDE if is_crowded else NARROW, 74 + _ROW * max(len(rows), 2))
    axes, labels, (key,) = axes_in(figure, 66, 66, 22, 8), Labels(figure), rows[0].at
    _frame(axes, rows[0])
    axes.set(ylim=(-0.5, len(rows) - 0.5), ylabel=fitted(key, axes.bbox.height))
    axes.set_yticks(range(len(rows)), [f"{row.at[key]:.4g}" for row in rows])
    for number, row in enumerate(rows):
        _shade(axes, row, fills, number - 0.47, number + 0.47)
        xs, y = [_x(axes, edge) for edge in _edges(row)], axes.transData.transform((0, number))[1]
        _name_winners(axes, row, labels, y + 6)
        for span, (left, right) in zip(row.spans[1:], pairwise(xs[1:])):
            point = rounded(span.low, 4)
            if right - left >= (width := width_of(point) + 4):
                labels.put(point, [(left + width / 2 + 1, y - 9)], size=9.5)
    if _mark_current(axes, rows[0], 1):
        figure.legend(loc="lower center", borderaxespad=0.1)
    return figure


def _name_winners(axes: Axes, sweep: KeySweep, labels: Labels, y: float) -> None:
    for span, (left, right) in zip(sweep.spans, pairwise(_x(axes, edge) for edge in _edges(sweep))):
        if right - left >= width_of(span.form):
            labels.put(span.form, [((left + right) / 2, y)], weight="bold")


def _edges(sweep: KeySweep) -> list[float]:
    """Where the spans meet. Those of whole numbers meet half way."""
    first, last = sweep.spans[0].low, sweep.spans[-1].high
    margin = 0.5 if sweep.whole or first == last else 0
    return [first - margin, *((one.high + other.low) / 2 for one, other in pairwise(sweep.spans)), last + margin]


def _x(axes: Axes, value: float) -> float:
    return float(axes.transData.transform((value, 0))[0])


def _frame(axes: Axes, sweep: KeySweep) -> None:
    first, *_, last = _edges(sweep)
    axes.set(xlim=(first, last), xlabel=fitted(sweep.key, axes.bbox.width))
    ticks = int(axes.bbox.width // max(70, 2 * width_of(f"{last:.0f}")))
    axes.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=sweep.whole, min_n_ticks=1))


def _shade(axes: Axes, sweep: KeySweep, fills: Mapping[str, str], bottom: float, top: float, **look: object) -> None:
    boxes = [[(left, bottom), (right, bottom), (right, top), (left, top)] for left, right in pairwise(_edges(sweep))]
    colours = [fills[span.form] for span in sweep.spans]
    axes.add_collection(PolyCollection(boxes, facecolors=colours, edgecolors="white", **look), autolim=False)  # type: ignore[arg-type]


def _mark_current(axes: Axes, sweep: KeySweep, top: float) -> bool:
    if sweep.current is None or not sweep.spans[0].low <= sweep.current <= sweep.spans[-1].high:
        return False
    label = f"the model's value, {rounded(sweep.current, 6)}"
    axes.axvline(sweep.current, 0, top, color=INK, linestyle=":", linewidth=1.5, clip_on=False, label=label)
    return True
