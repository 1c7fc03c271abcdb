"""What `egvec cc` gains and how long it takes, beside the same commands alone. Run it on an idle machine."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

import click
from speed import EGVEC, Ratio, medians, timer

from egvec.toolchain import listing, tools
from egvec.toolchain.clang import required_clang
from egvec.toolchain.machine_code import read_code

BENCH = Path(__file__).parent


def nvcc():
    return Path(tools.find("ptxas")).with_name("nvcc")


def commands():
    """By chip. Each writes AMD's assembly or a cubin."""
    bare = "--cuda-device-only -nogpulib -nogpuinc -std=c++17 -O3 -S".split()  # noqa: SIM905
    return {
        "gfx1100": [required_clang(), "-x", "hip", "--offload-arch=gfx1100", *bare],
        "sm_80": [nvcc(), "-x", "cu", "-arch=sm_80", "-O3", "-cubin"],
    }


def loop_length(command, chip, scratch):
    subprocess.run(list(map(str, [*command, "-o", scratch / "out"])), check=True, capture_output=True)
    [kernel] = read_code((scratch / "out").read_bytes(), chip).values()
    return max(map(len, listing.loops_in(kernel.code)))


def gains(scratch):
    """All the instructions of each kernel's longest loop."""
    for suite in ("whole", "more_whole"):
        for chip, command in commands().items():
            ratios = []
            for path in sorted(path for path in (BENCH / suite).glob("*.cpp") if ".expert" not in path.name):
                try:
                    before = loop_length([*command, path], chip, scratch)
                except subprocess.CalledProcessError:
                    yield f"  {path.stem}: this compiler does not take it"
                    continue
                ratios.append(before / (after := loop_length([EGVEC, "cc", *command, path], chip, scratch)))
                yield f"  {path.stem}: {before} -> {after}"
            yield f"{suite} on {chip}: {geometric_mean(ratios):.2f}" if ratios else f"{suite} on {chip}: none"


def link(scratch):
    (scratch / "main.c").write_text("int main() {}")
    subprocess.run(["cc", "-c", scratch / "main.c", "-o", scratch / "main.o"], check=True)
    command = ["cc", scratch / "main.o", "-o", scratch / "main"]
    yield Ratio("a link", *medians(21, timer(EGVEC, "cc", *command), timer(*command)), "under 0.1 s more")


def example(scratch):
    cmake = shutil.which("cmake", path=Path(sys.executable).parent)
    (scratch / "curand_mtgp32_kernel.h").touch()  # clang includes it, and nvcc's packages do not have it.
    clang = [
        Path(required_clang()).resolve().with_name("clang++"),
        f"-DCUDAToolkit_ROOT={nvcc().parent.parent}",
        f"-DCMAKE_CUDA_FLAGS=-I{scratch}",
    ]
    for name, (compiler, *options) in {"nvcc": [nvcc()], "clang": clang}.items():
        builds = []
        for launcher in (f"{EGVEC};cc", ""):
            folder, source = scratch / f"{name}{len(builds)}", BENCH.parent / "examples" / "quantized"
            settings = [f"-DCMAKE_CUDA_COMPILER={compiler}", f"-DCMAKE_CUDA_COMPILER_LAUNCHER={launcher}", *options]
            timer(cmake, "-S", source, "-B", folder, *settings)()
            builds.append(timer(cmake, "--build", folder, "--clean-first"))
        yield Ratio(f"the example with {name}, cold", *medians(1, *builds), "")
        yield Ratio(f"the example with {name}, warm", *medians(3, *builds), "at most 1.3")


def templates(scratch):
    for chip, command in commands().items():
        whole = [*command, BENCH / "templates.cpp", "-o", scratch / "out"]
        stock, cold, warm = medians(1, timer(*whole), *[timer(EGVEC, "cc", *whole)] * 2)
        yield Ratio(f"300 template kernels for {chip}, cold", cold, stock, "at most 5")
        yield Ratio(f"300 template kernels for {chip}, warm", warm, stock, "")
        yield subprocess.check_output([EGVEC, "summary", scratch / "out"], text=True).partition("\n")[0]


PARTS = {part.__name__: part for part in (gains, link, example, templates)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts):
    for part in parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["EGVEC_CACHE_DIR"] = str(Path(folder, "cache"))
            for line in PARTS[part](Path(folder)):
                click.echo(line)


if __name__ == "__main__":
    main()
