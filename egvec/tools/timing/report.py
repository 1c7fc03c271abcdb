"""A timing as text."""

from collections.abc import Iterator, Sequence

from egvec.tables import counted
from egvec.tools.timing.records import Timing, Where


def _duration(seconds: float) -> str:
    for unit, scale in (("ns", 1e9), ("us", 1e6), ("ms", 1e3)):
        if seconds * scale < 999:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.2f} s"


def describe(timing: Timing, names: Sequence[str], where: Where) -> Iterator[str]:
    """`names` are those of the two sides. The first line follows the function's name."""
    if timing.seconds:
        first, second = timing.seconds
        times = ", ".join(f"{name} {_duration(each)}" for name, each in zip(names, timing.seconds))
        yield f"{first / second:.2f} times as fast ({times})"
        data = [f"{counted(timing.size, 'byte')} of data {'in cache' if where == 'cache' else 'from main memory'}"]
        values = (f"{name} = {value:.12g}" for name, value in timing.values.items())
        given = ", ".join([*values, *data * bool(timing.size)])
        yield f"  the least of {timing.rounds} runs, for one call" + f" with {given}" * bool(given)
    else:
        yield "not timed"
    if timing.difference:
        yield f"  DIFFERENT: {timing.difference}"
    else:
        yield f"  the same bits on {', '.join(timing.checked)}"
    yield from (f"  note: {note}" for note in timing.notes)
