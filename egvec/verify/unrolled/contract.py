"""Whether the new function asks more of its caller than the old one does, whatever values the two compute.

Each function here gives a reason why equal values are not enough, or nothing.
"""

import re
from collections.abc import Iterator
from itertools import permutations

from egvec.frontend.llvm.module import bracketed
from egvec.frontend.llvm.promises import ALWAYS_TRUE, without_promises
from egvec.ir.kernel import Kernel
from egvec.passes.vectorize.memory import Place
from egvec.verify.lockstep.with_undef import promises_of
from egvec.verify.unrolled.trace import Footprint, Trace

# True of any function that runs to its end on symbols, or checked by the trace, or checked below.
_SETTLED = re.compile(rf"{ALWAYS_TRUE.pattern}|captures\(.*|nocapture|noundef|range\(.*|nofpclass\(.*")


def changed_signature(old: Kernel, new: Kernel) -> str:
    def signature(kernel: Kernel) -> str:
        start = (head := kernel.attributes["head"]).index("(", head.index("@f"))
        return head[:start] + f"({bracketed(head, start)})"

    was, now = (re.sub(r"define |@f | %| (?=[,)])|(?<=\() ", "", signature(each)) for each in (old, new))
    return f"its type changed from {was} to {now}" if was != now else ""


def doubts(old: Trace, new: Trace) -> Iterator[str]:
    yield from _accesses(old, new)
    yield from _attributes(old, new)
    yield from _overlaps(old, new)
    if old.sees_addresses or new.sees_addresses:
        yield "it looks at the addresses in its pointers, of which only one choice was tried"
    for name in old.kernel.arguments:
        if name.type and not name.is_defined:
            yield f"{name.text} is not `noundef`, and may be poison"


def _accesses(old: Trace, new: Trace) -> Iterator[str]:
    touched = old.memory.bytes_touched()
    for number, now in new.footprints.items():
        pointer, was = old.kernel.arguments[number], old.footprints[number]
        # The bytes between two that are accessed are of the same object.
        sure = touched.get(Place(pointer, ()), set())
        low, end = min(sure, default=0), max(sure, default=-1) + 1
        if extra := now.stored - was.stored:
            yield f"only the new function stores to {pointer.text}[{min(extra)}]"
        if extra := {offset for offset in now.loaded if not low <= offset < end}:
            yield f"only the new function is sure to load {pointer.text}[{min(extra)}], which may not be there"
        if extra := {offset for offset in now.pointed if not min(low, 0) <= offset <= max(end, 0)} - was.pointed:
            yield f"the new function steps from {pointer.text} to an address that may be out of bounds"
        known = {(pointer.pointee.alignment if pointer.pointee else 1, 0), *was.sure_alignments}
        for alignment, rest in sorted(now.alignments, reverse=True):
            if not any(own >= alignment and own_rest % alignment == rest for own, own_rest in known):
                yield f"only the new function needs an access through {pointer.text} to be aligned to {alignment} bytes"


def _overlaps(old: Trace, new: Trace) -> Iterator[str]:
    """Overlap does not matter to a load that comes before all the stores."""
    pointers = old.kernel.arguments
    for a, b in permutations(sorted(old.footprints.keys() | new.footprints.keys()), 2):
        may_overlap = not any((own := pointers[each].pointee) and own.kind == "own" for each in (a, b))
        if may_overlap and any(a in trace.footprints[b].after_stores for trace in (old, new)):
            yield f"{pointers[a].text} and {pointers[b].text} were taken to be apart, and neither is `restrict`"


def _attributes(old: Trace, new: Trace) -> Iterator[str]:
    """Most are what clang has inferred from the body, and so differ between two bodies."""
    sources = old.kernel.source.parameters, new.kernel.source.parameters
    for number, pair in enumerate(zip(*sources)):
        was, now = ({each.word for each in without_promises(parameter.source)[1]} for parameter in pair)
        for word in sorted(now - was):
            if not _is_true(word, [new.footprints[number]]):
                yield f"{pair[0].name} has gained the attribute {word}"
    was, now = (_of_function(trace.kernel) for trace in (old, new))
    for word in sorted(now - was):
        if not _is_true(word, list(new.footprints.values())):
            yield f"it has gained the attribute {word}"


def _of_function(kernel: Kernel) -> set[str]:
    """Those before its name and after its parameters."""
    words = kernel.attributes["head"].split()
    start = words.index("@f") + 1
    end = start + len(bracketed(" ".join(words[start:]), 0).split()) + 1
    promises = (each.rpartition("@") for each in promises_of(kernel.attributes))
    return {word for word, _, place in promises if word and not start < int(place) <= end}


def _is_true(word: str, footprints: list[Footprint]) -> bool:
    loads, stores = any(each.loaded for each in footprints), any(each.stored for each in footprints)
    if word.startswith("memory"):
        [allowed] = re.findall(r"argmem: (\w+)", word) or re.findall(r"\((\w+)[,)]", word) or ["none"]
        return ("read" in allowed or not loads) and ("write" in allowed or not stores)
    if word.startswith("initializes"):
        offsets = {at for low, end in re.findall(r"(-?\d+), (-?\d+)", word) for at in range(int(low), int(end))}
        return offsets <= footprints[0].stored - footprints[0].loaded
    by_accesses = {"readonly": not stores, "writeonly": not loads, "readnone": not (loads or stores)}
    return by_accesses.get(word, bool(_SETTLED.fullmatch(word)))
