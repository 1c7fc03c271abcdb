"""Changes of the source without which egvec cannot join a kernel's loads and stores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from egvec.analysis.addresses import Address, Addresses, Base
from egvec.ir.kernel import Block, Kernel, Operation
from egvec.ir.types import WORD
from egvec.target.model import Target

_WORD_BYTES = WORD // 8
_LEAST_RUN = 8  # Bytes. Fewer are not worth a change.
_ALIGN = "align them to 4 or 16, and say so with __builtin_assume_aligned"
_APART = "mark the pointers __restrict__, or load all before the first store"


def advice_on(kernel: Kernel, target: Target) -> Iterator[tuple[Operation, str]]:
    """For its loops, or for all of a kernel that has none. Each comes with the first access that it is about."""
    addresses = Addresses(kernel)
    for block in [block for block, loops in kernel.loops.items() if loops] or kernel.loops:
        for stretch in _between_barriers(block):
            groups = defaultdict[tuple[Base, bool], list[Operation]](list)
            for op in stretch:
                assert op.access
                groups[addresses.of(op.operands[-1]).base, op.access.is_store].append(op)
            for (base, is_store), ops in groups.items():
                between = stretch[stretch.index(ops[0]) : stretch.index(ops[-1])]
                others = (op for op in between if op not in ops and op.access and (is_store or op.access.is_store))
                roots = {addresses.of(op.operands[-1]).base.root for op in others}
                is_blocked = any(addresses.may_overlap(base.root, root) for root in roots)
                if change := _change_for(ops, is_store, is_blocked, addresses, target):
                    yield ops[0], change


def _between_barriers(block: Block) -> Iterator[list[Operation]]:
    for is_barrier, ops in groupby(block.ops, lambda op: op.is_barrier):
        if not is_barrier:
            yield [op for op in ops if op.access]


def _change_for(
    ops: Sequence[Operation], is_store: bool, is_blocked: bool, addresses: Addresses, target: Target
) -> str:
    """The accesses are from one base. They are blocked if one that may overlap them stands among them."""
    places = [(addresses.of(op.operands[-1]), op.access) for op in ops if op.access]
    touched = [address.offset + at for address, access in places for at in range(access.size)]
    if is_blocked and not is_store and (again := len(touched) - len(set(touched))) >= _WORD_BYTES:
        return f"{again} bytes are loaded again, as a store may have changed them: {_APART}"
    runs = groupby(enumerate(sorted(set(touched))), lambda pair: pair[1] - pair[0])
    run = max(([offset for _, offset in each] for _, each in runs), key=len)
    inside = [access for address, access in places if address.offset in run]
    narrow = sum(access.size for access in inside if access.size < _WORD_BYTES)
    what = f"{len(run)} neighbouring bytes are {'stored' if is_store else 'loaded'} in narrow pieces"
    if is_blocked and narrow >= _LEAST_RUN:
        return f"{what}, as another access may overlap them: {_APART}"
    base = places[0][0].base
    known = max(addresses.alignment(Address(base, offset), ops[-1], _WORD_BYTES) for offset in run[:_WORD_BYTES])
    if target.backend.needs_alignment and len(run) >= _LEAST_RUN and known < _WORD_BYTES:
        return f"{what}, as they are only known to be aligned to {known}: {_ALIGN}"
    return ""
