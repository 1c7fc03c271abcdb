"""Estimates the cycles of the dot products on AArch64, by `llvm-mca`, as clang and as `egvec cc` build them.

This is no timing. QEMU gives the instructions that a call runs, loops and all, and `llvm-mca` schedules those.
"""

import json
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import cpu_programs

from egvec.tables import table
from egvec.toolchain import tools

CASES = Path(__file__).with_name("cases")
BLOCKS = 64
CALLER = f"""
void kernel(void *, void *, void *, long);
static char buffers[3][1 << 16];
int main(void) {{ kernel(buffers[0], buffers[1], buffers[2], {BLOCKS}); }}
"""


def trace_of(built, cpu):
    program, caller, log = (built.with_name(name) for name in ("program", "caller.c", "log"))
    caller.write_text(CALLER)
    cpu_programs.run(cpu, [caller, built], program, ["-singlestep", "-d", "exec,nochain", "-D", log])
    listing = tools.run("llvm-objdump", "--disassemble-symbols=kernel", "--no-show-raw-insn", str(program))
    code = {int(at, 16): text for at, text in re.findall(r"(?m)^ *(\w+): +\t(.*?)(?: +//.*)?$", listing)}
    addresses = (int(at, 16) for at in re.findall(r"\[\w+/(\w+)/", log.read_text()))
    return [re.sub(r"0x\w+ <.*>", "somewhere", code[at]) for at in addresses if at in code]


def cycles_of(built, cpu):
    """For one block."""
    options = ["-mtriple=aarch64", f"-mcpu={cpu}", "-json", "-iterations=1", "-all-views=0", "-summary-view"]
    [region] = json.loads(tools.run("llvm-mca", *options, text="\n".join(trace_of(built, cpu))))["CodeRegions"]
    return region["SummaryView"]["TotalCycles"] / BLOCKS


def row_of(source, cpu):
    with TemporaryDirectory() as folder:
        built = Path(folder, "kernel.o")
        command = [*cpu_programs.flags_for(cpu), "-O3", "-ffp-contract=off", "-c", source, "-o", built]
        subprocess.run([cpu_programs.CLANG, *command], check=True)
        before = cycles_of(built, cpu)
        cpu_programs.through_egvec(command)
        after = cycles_of(built, cpu)
    return [source.stem, cpu, f"{before:.1f}", f"{after:.1f}", f"{after / before:.2f}"]


@click.command(help=__doc__)
@click.option("--only", "-k", default="_dot", show_default=True, help="Only the cases with this in their name.")
def main(only):
    rows = [row_of(source, cpu) for cpu in cpu_programs.ARM for source in sorted(CASES.glob(f"*cpu/*{only}*.c"))]
    figures = ["clang", "egvec", "egvec / clang"]
    click.echo("\n".join(table(["", "CPU", *figures], rows, figures)))


if __name__ == "__main__":
    main()
