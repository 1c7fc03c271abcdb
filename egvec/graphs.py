"""Walking a graph that is given as a function."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")
V = TypeVar("V")


def reachable(starts: Iterable[T], following: Callable[[T], Iterable[T]]) -> set[T]:
    """The starts, and all that a graph leads to from them."""
    found, pending = set(), list(starts)
    while pending:
        if (each := pending.pop()) not in found:
            found.add(each)
            pending += following(each)
    return found


def postorder(start: T, following: Callable[[T], Iterable[T]]) -> list[T]:
    """All that can be reached. Only an edge that closes a cycle leads to no earlier node."""
    order, seen, path = [], {start}, [(start, list(following(start)))]
    while path:
        node, untried = path[-1]
        if not untried:
            order.append(node)
            path.pop()
        elif (after := untried.pop()) not in seen:
            seen.add(after)
            path.append((after, list(following(after))))
    return order


def live_in(
    steps: Mapping[T, Sequence[tuple[Sequence[V], Sequence[V]]]], following: Callable[[T], Iterable[T]]
) -> dict[T, set[V]]:
    """For each block, the variables that may be read before they are written. A step is its writes and its reads."""
    live = {block: set[V]() for block in steps}
    written = {block: {each for writes, _ in own for each in writes} for block, own in steps.items()}
    for block, own in steps.items():
        for writes, reads in reversed(own):
            live[block].difference_update(writes)
            live[block].update(reads)
    size = -1
    while size < (size := sum(map(len, live.values()))):
        for block in reversed(list(steps)):
            for after in following(block):
                live[block] |= live[after] - written[block]
    return live


def cycles(nodes: Sequence[T], following: Callable[[T], Sequence[T]]) -> list[set[T]]:
    """The strongly connected components that have an edge, by Kosaraju's two walks."""
    before: dict[T, list[T]] = {node: [] for node in nodes}
    for node in nodes:
        for after in following(node):
            before[after].append(node)
    found, taken = [], set[T]()

    def untaken(node: T) -> list[T]:
        return [other for other in before[node] if other not in taken]

    order = postorder(None, lambda node: nodes if node is None else following(node))
    for node in (node for node in reversed(order) if node is not None and node not in taken):
        component = reachable([node], untaken)
        taken |= component
        found += [component] if len(component) > 1 or node in before[node] else []
    return found
