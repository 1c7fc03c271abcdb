"""Checks the pipes and rates of the NVIDIA cost models against ptxas, and exits with 1 where they disagree.

ptxas writes into each instruction how many clocks the scheduler waits before the next. So the stall counts of a loop of
independent instructions add up to its time. Alone, an opcode gives its issue interval. Mixed with another, it shows
whether the two share a pipe: then their intervals add, and otherwise they overlap.

A unit of variable latency makes a warp wait at run time instead, so its stall counts are only a lower bound.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import click

from egvec.target.chips import model_for
from egvec.target.schema import Issue
from egvec.toolchain import sass, tools
from egvec.toolchain.listing import loop_depths

CHIPS = ("sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120")
CHAINS, ROUNDS = 24, 5  # Enough chains that no instruction waits for its operands.
TOLERANCE = 0.2  # The loop's own counter and branch take a few clocks, and ptxas's schedules are not perfect.


class Probe(NamedTuple):
    """PTX that updates the word X, or the double D, from the words Y and Z."""

    ptx: str
    since: int = 75
    until: int = 999  # Later chips emulate it.
    queued_on: str = ""  # The chips where its unit has a variable latency, and stall counts show less than its rate.


_SLOW_DOUBLES = "sm_(75|86|89|120)"
PROBES = {
    "logic": Probe("lop3.b32 X, X, Y, Z, 0x96;"),
    "permute": Probe("prmt.b32 X, X, Y, Z;"),
    "shift": Probe("shf.l.wrap.b32 X, X, Y, Z;"),
    "add": Probe("add.s32 t, X, Y; add.s32 X, t, Z;"),
    "add constant": Probe("add.s32 t, X, 77; xor.b32 X, t, Y;"),
    "shift and add": Probe("shl.b32 t, X, 3; add.s32 X, t, Y;"),
    "minimum": Probe("min.s32 t, X, Y; max.u32 X, t, Z;"),
    "absolute": Probe("abs.s32 t, X; xor.b32 X, t, Y;"),
    "select": Probe("setp.lt.s32 p, X, Y; selp.b32 X, Y, Z, p;"),
    "extend": Probe("szext.wrap.s32 X, Y, X;"),
    "distance": Probe("vabsdiff4.u32.u32.u32.add X, X, Y, Z;", until=100),
    "pack": Probe("cvt.pack.sat.s8.s32.b32 X, X, Y, Z;"),
    "product": Probe("mad.lo.s32 X, X, Y, Z;"),
    "high product": Probe("mul.hi.u32 X, X, Y;"),
    "wide product": Probe("mul.wide.u32 wide, X, Y; mov.b64 {X, t}, wide; xor.b32 X, X, t;"),
    "dot": Probe("dp4a.s32.s32 X, X, Y, Z;"),
    "f32 add": Probe("add.rn.f32 X, X, Y;"),
    "f32 product": Probe("mul.rn.f32 X, X, Y;"),
    "f32 fma": Probe("fma.rn.f32 X, X, Y, Z;"),
    "f32 minimum": Probe("min.f32 t, X, Y; max.f32 X, t, Z;"),
    "f32 select": Probe("setp.lt.f32 p, X, Y; selp.f32 X, Y, Z, p;"),
    "f16 add": Probe("add.rn.f16x2 X, X, Y;"),
    "f16 product": Probe("mul.rn.f16x2 X, X, Y;"),
    "f16 fma": Probe("fma.rn.f16x2 X, X, Y, Z;"),
    "f16 minimum": Probe("min.f16x2 t, X, Y; max.f16x2 X, t, Z;", since=80),
    "f16 compare": Probe("set.lt.f16x2.f16x2 X, X, Y;"),
    "bf16 fma": Probe("fma.rn.bf16x2 X, X, Y, Z;", since=80),
    "f16 to f32": Probe("mov.b32 {low, high}, X; cvt.f32.f16 X, high;"),
    "f32 to f16": Probe("cvt.rn.f16x2.f32 X, X, Y;", since=80),
    "i32 to f32": Probe("cvt.rn.f32.s32 X, X;"),
    "i8 to f32": Probe("cvt.rn.f32.s8 X, X;", queued_on="sm_120"),
    "f32 to i32": Probe("cvt.rzi.s32.f32 X, X;", queued_on="sm_120"),
    "f32 to u8": Probe("cvt.rzi.u8.f32 X, X;"),
    "round": Probe("cvt.rmi.f32.f32 X, X;", queued_on="sm_120"),
    "exponential": Probe("ex2.approx.ftz.f32 X, X;", queued_on="sm_120"),
    "count bits": Probe("popc.b32 X, X;", queued_on="sm_120"),
    "find bit": Probe("bfind.u32 X, X;", queued_on="sm_120"),
    "reverse bits": Probe("brev.b32 X, X;", queued_on="sm_120"),
    "f64 add": Probe("add.rn.f64 D, D, e;", queued_on=_SLOW_DOUBLES),
    "shuffle": Probe("shfl.sync.bfly.b32 X, X, 1, 31, -1;"),
}
PARTNERS = ("logic", "product", "f32 fma", "f16 fma", "count bits")  # One of each pipe, to mix the others with.


class Run(NamedTuple):
    """The body of a compiled loop."""

    opcodes: Counter[str]
    clocks: int

    def excess(self, issue: Issue) -> float:
        """By what fraction the model's time is above ptxas's."""
        return issue.time(self.opcodes) / self.clocks - 1


def kernel(name: str, probes: Sequence[Probe]) -> str:
    """A loop in which the chains take the probes in turn. Each round has other operands, so that none folds."""
    steps = []
    for number in range(ROUNDS * CHAINS):
        round, chain = divmod(number, CHAINS)
        names = {"X": f"x{chain}", "D": f"d{chain}", "Y": f"y{round}", "Z": f"y{round + 1}"}
        steps.append(probes[chain % len(probes)].ptx.translate(str.maketrans(names)))
    body = "\n".join(steps)
    used = sorted(set(re.findall(r"\b(?:[xyd]\d+|e)\b", body)))
    places = [(f"b{64 if each[0] in 'de' else 32}", each, f"[at + {8 * n}]") for n, each in enumerate(used)]
    return f""".visible .entry {name}(.param .u64 buffer, .param .u32 trips) {{
.reg .b32 x<{CHAINS}>, y<{ROUNDS + 1}>, t, left; .reg .b64 d<{CHAINS}>, e, wide, at; .reg .b16 low, high; .reg .pred p;
ld.param.u64 at, [buffer]; ld.param.u32 left, [trips]; mov.u32 t, %tid.x; mad.wide.u32 at, t, 512, at;
{" ".join(f"ld.volatile.global.{type} {each}, {place};" for type, each, place in places)}
again: .pragma "nounroll";
{body}
sub.u32 left, left, 1; setp.ne.u32 p, left, 0; @p bra.uni again;
{" ".join(f"st.volatile.global.{type} {place}, {each};" for type, each, place in places)}
ret; }}
"""


def compiled(mixes: Sequence[tuple[str, ...]], chip: str) -> dict[tuple[str, ...], Run]:
    kernels = (kernel(f"mix{number}", [PROBES[name] for name in mix]) for number, mix in enumerate(mixes))
    with tools.tool_runner() as runner:
        cubin = sass.assemble(f".version 8.8\n.target {chip}\n.address_size 64\n{''.join(kernels)}", chip, runner)
        listings, words = (
            sass.kernels_in(sass.disassembly(cubin.read_bytes())),
            dict(sass.instruction_words(cubin.read_bytes())),
        )

    def run(name: str) -> Run:
        code = listings[name]
        loop = [(each.opcode, word) for each, word, depth in zip(code, words[name], loop_depths(code)) if depth]
        return Run(Counter(opcode for opcode, _ in loop), sum(word >> 105 & 15 for _, word in loop))

    return {mix: run(f"mix{number}") for number, mix in enumerate(mixes)}


def disagreements(chip: str, issue: Issue, names: Sequence[str] = tuple(PROBES), show=lambda line: None) -> list[str]:
    """The runs whose time by the model is not that of their stall counts."""
    names = [name for name in names if PROBES[name].since <= int(chip[3:]) <= PROBES[name].until]
    queued = {name for name, probe in PROBES.items() if re.fullmatch(probe.queued_on, chip)}
    partners = [name for name in PARTNERS if name not in queued]
    pairs = [(name, other) for name in names for other in partners if name != other and name not in queued]
    runs = compiled([*((name,) for name in names), *pairs, *(pair[::-1] for pair in pairs)], chip)
    found = []
    for name in names:
        alone = runs[name,]
        # ptxas interleaves one order better than the other.
        mixed = {b: min(runs[a, b], runs[b, a], key=lambda run: run.clocks) for a, b in pairs if a == name}
        cells = []
        for other, run in {name: alone, **mixed}.items():
            excess, length = run.excess(issue), run.opcodes.total()
            is_wrong = excess < -TOLERANCE or (excess > TOLERANCE and name not in queued)
            cells.append(f"{run.clocks / length:.1f}/{issue.time(run.opcodes) / length:.1f}{'!' * is_wrong}")
            found += [f"{chip}: {name}{f' with {other}' * (other != name)}: {cells[-1]}"] * is_wrong
        columns = dict(zip(mixed, cells[1:]))
        opcodes = " ".join(opcode for opcode, count in alone.opcodes.items() if count > ROUNDS)
        row = [cells[0], *(columns.get(other, "") for other in PARTNERS)]
        show(f"{name:<15}{''.join(f'{cell:>12}' for cell in row)}  {opcodes}{' (a lower bound)' * (name in queued)}")
    return found


@click.command(help=__doc__)
@click.argument("chips", nargs=-1, type=click.Choice(CHIPS))
def main(chips: Sequence[str]) -> None:
    click.echo("Clocks an instruction, by ptxas/by the model: alone, and mixed with each of the others.")
    found = []
    for chip in chips or CHIPS:
        click.echo(f"\n{chip:<15}{''.join(f'{head:>12}' for head in ('alone', *PARTNERS))}")
        found += disagreements(chip, model_for(chip).issue, show=click.echo)
    click.echo("\n".join(["", *found]) if found else "\nThe models agree with ptxas.")
    raise SystemExit(bool(found))


if __name__ == "__main__":
    main()
