"""Fits cost models to the chip that a compiler really builds for. Each back end's module has the table of its chips."""

import re
from functools import cache

from egvec.errors import InputError
from egvec.ir.ops import OPS
from egvec.target.backends import BACKENDS, family_of
from egvec.target.cpus import native
from egvec.target.load import NATIVE, load_target
from egvec.target.model import Target


def named_target(name: str) -> Target:
    """As `load_target`, where "native" is this machine's CPU."""
    return native() if name.lower() == NATIVE else load_target(name)


@cache
def model_for(chip: str) -> Target:
    """The shipped model for that chip, with its rates, and only the instructions that it has."""
    if not family_of(chip):
        raise InputError(f"no cost model is for {chip}; name a target (-t), which is then used without intrinsics")
    return load_target(chip)


def backend_for(chip: str) -> str | None:
    return next((name for name, each in BACKENDS.items() if re.fullmatch(each.chip_names, chip)), None)


def on_chip(target: Target, chip: str) -> Target:
    """A model that the user named, held to the real chip. Its prices stay, as they only guide the search.

    Of a chip that is not known, nothing is known to be legal: it gets no intrinsics and no exchanges.
    """
    model, machine = target.model, target.model.machine
    if not (backend := backend_for(chip)):
        raise InputError(f"'{chip}' is not a chip of a back end that egvec knows")
    if machine.backend not in (None, backend) and not target.portable:
        raise InputError(f"the target '{target.name}' is for the {machine.backend} back end, and {chip} is not")
    placed = machine.model_copy(update={"backend": backend, "chip": chip})
    if not family_of(chip):
        issue = model.issue if machine.backend == backend else None
        unknown = Target(model.model_copy(update={"machine": placed, "issue": issue}), True, target.hypothetical)
        return unknown.with_legal(exchanges=False)
    real = model_for(chip).model

    def is_lacking(name: str) -> bool:
        return name in OPS and OPS[name].intrinsic is not None and name not in real.ops

    changes: dict[str, object] = {"machine": placed.model_copy(update={"warp_size": real.machine.warp_size})}
    changes["ops"] = {key: price for key, price in model.ops.items() if not is_lacking(key.partition("-")[0])}
    if placed != machine:  # A model of this very chip may have rates that its author has timed.
        changes |= {"issue": real.issue, "device": real.device}
    return Target(model.model_copy(update=changes), target.portable, target.hypothetical)
