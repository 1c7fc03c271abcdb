"""Makes a cost model from what the real compilers do with small probes.

A probe's count includes taking its operands out of their registers and packing its results. An op's own price is
what is left when the model's price for those moves is taken off.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tomlkit

from egvec.frontend.mlir.snippets import write_function
from egvec.frontend.mlir.text import spelling
from egvec.ir.types import WORD
from egvec.target.load import load_target
from egvec.target.model import Target
from egvec.target.price import price
from egvec.target.schema import FORMAT, Model, Price
from egvec.toolchain import Backend, Measurement, Subject, measure, probes, versions
from egvec.toolchain.probes import CONDITIONAL, Probe

SOURCE = "probe"
_CHUNK = 128  # Probes between two reports of progress.
_WIRING = ("extui", "extsi", "trunci", "andi", "ori", "xori", "negf", "absf")  # Packing may do all of their work.


def calibrate(target: Target, backend: Backend, chip: str, progress: Callable[[Sequence[Any]], Any] = iter) -> str:
    """The text of a model for the same machine as the target's, with measured prices."""
    across = list(probes.warp_ops(target.backend, target.warp_size))
    fixed = [*probes.moves(), *across, *probes.intrinsics(target.backend, chip)]
    fusions = list(probes.fusions(target.backend))
    ops = [probe for probe in probes.ops(target.backend) if probe.op and target.allows(probe.op)]
    everything = fixed + fusions + ops
    measured: dict[str, Measurement] = {}
    for chunk in progress([everything[first : first + _CHUNK] for first in range(0, len(everything), _CHUNK)]):
        outcomes = measure([function_of(probe) for probe in chunk], backend, chip)
        measured.update((probe.key, found) for probe, found in zip(chunk, outcomes) if isinstance(found, Measurement))

    solver = _Solver(target.model, measured)
    for probe in fixed + fusions:
        if probe.key not in measured:
            continue
        count = measured[probe.key].instructions
        if probe not in fusions:
            each = (count - probe.others) / probe.steps
            solver.entries[probe.key] = solver.entry(probe, each, lanes=1 if probe in across else None)
        elif count <= probe.steps + 1:  # A pattern is listed only if it became one instruction.
            solver.entries[probe.key] = solver.entry(probe, 1, lanes=None)
    for probe in sorted(ops, key=lambda probe: probe.op is not None and probe.op.name != "select"):
        if probe.key in measured:
            solver.solve(probe)
    solver.add_defaults()
    return _text(target.model, solver.entries, versions(backend))


def function_of(probe: Probe) -> Subject:
    program = probe.program
    text = spelling.to_old(write_function(program.inputs, program.outputs))
    return Subject(text, probe.key, program.inputs, tuple(type for _, type in program.outputs))


class _Solver:
    def __init__(self, model: Model, measured: dict[str, Measurement]) -> None:
        self.model, self.measured, self.generic = model, measured, load_target("generic").model.ops
        self.entries: dict[str, Price] = {}
        self.issue = Target(model).issue

    def target(self, **extra: Price) -> Target:
        return Target(self.model.model_copy(update={"ops": self.generic | self.entries | extra}))

    def entry(self, probe: Probe, instructions: float, lanes: int | None) -> Price:
        steps = probe.steps or -(-probe.lanes // (lanes or 1))
        opcodes = self.measured[probe.key].opcodes
        cycles = max(0, instructions + (self.issue.added_time(opcodes) - sum(opcodes.values())) / steps)
        return Price(instructions=round(instructions, 2), cycles=round(cycles, 2), lanes=lanes, source=SOURCE)

    def solutions(self, probe: Probe) -> Iterator[tuple[int, float]]:
        """For each number of lanes that a step might do, what a step must then cost."""
        assert probe.op
        widths = [element.width for element in (*probe.op.operands, probe.op.result)]
        narrowest = min(width for width in widths if width > 1 or probe.op.name not in CONDITIONAL)
        for lanes in (1 << n for n in range(6) if 1 << n <= max(1, WORD // narrowest)):
            free = Price(instructions=0, cycles=0, lanes=lanes, source=SOURCE)
            # A select cannot be told from its comparison, so the two are solved together and share the price.
            keys = [probe.key, *(probe.key.replace("select", name) for name in ("cmpi", "cmpf"))]
            rest = price(probe.program.roots, self.target(**dict.fromkeys(keys, free))).instructions
            steps = probe.lanes / lanes * (2 if probe.op.name == "select" else 1)
            yield lanes, (self.measured[probe.key].instructions - rest) / steps

    def solve(self, probe: Probe) -> None:
        """A step does the fewest lanes at which it still costs an instruction."""
        assert probe.op
        solutions, least = list(self.solutions(probe)), -0.05 if probe.op.name in _WIRING else 0.7
        lanes, each = next((solution for solution in solutions if solution[1] >= least), solutions[-1])
        entry, known = self.entry(probe, max(0, each), lanes), self.target().price(probe.op, probe.variants)
        if known.source != SOURCE or known.lanes != lanes or abs(known.instructions - entry.instructions) > 0.05:
            self.entries[probe.key] = entry

    def add_defaults(self) -> None:
        """An op that has no probe is taken apart as a minimum or maximum of its type is."""
        for key, entry in list(self.entries.items()):
            name, *types = key.split("-")
            if name in ("minui", "maxnumf") and len(types) == 1:
                self.entries[f"default-{types[0]}"] = entry
        self.entries["default"] = Price(instructions=8, cycles=8, lanes=1, source="estimate")


def _text(model: Model, entries: dict[str, Price], compilers: str) -> str:
    head = model.model_dump(exclude={"ops", "name", "format"}, exclude_defaults=True)
    used = {table.source for table in (model.machine, model.issue, model.device) if table}
    head["sources"] = {name: text for name, text in model.sources.items() if name in used} | {
        SOURCE: f"Instructions measured by `egvec calibrate` with {compilers}; cycles from their opcodes and [issue]"
    }
    lines = [tomlkit.dumps({"format": FORMAT, "extends": "generic", "source": SOURCE, **head}), "[ops]"]
    for key, entry in sorted(entries.items()):
        numbers = entry.model_dump(exclude_none=True, exclude={"source"})
        fields = [f"{name} = {value:g}" for name, value in numbers.items()]
        if entry.source != SOURCE:
            fields.append(f'source = "{entry.source}"')
        lines.append(f"{key} = {{ {', '.join(fields)} }}")
    return "\n".join(lines) + "\n"
