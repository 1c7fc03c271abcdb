"""On an NVIDIA GPU, check each instruction against its meaning, and check and time stock and optimized code.

`prepare` needs egvec, but no GPU. `run` needs only this file, the prepared folder, numpy and CuPy.
"""

from __future__ import annotations

import argparse
import json
import statistics
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MANIFEST = "manifest.json"
ENTRY = "kernel"
VARIANTS = ("stock", "optimized")
WARP = 32
BLOCK = 256
CHECKED_THREADS = 1 << 14
# Enough warps to fill a large GPU, and few enough that their words stay in its L2 cache.
TIMED_THREADS = 1 << 17
REPEATS = 9
CALLS = 16  # Between the loads and the stores of a timed round.
# A whole kernel runs on so many rows of so many blocks, none of which takes more bytes than that in any buffer.
ROWS, BLOCKS, BLOCK_BYTES = 2048, 128, 64

Words = NDArray[np.uint32]


class Value(NamedTuple):
    """An argument or a result. A lane is a NaN if its bits under `nan_mask` are from `first_nan` to `last_nan`."""

    lanes: int
    width: int
    nan_mask: int = 0
    first_nan: int = 1
    last_nan: int = 0

    @property
    def words(self) -> int:
        return -(-self.lanes * self.width // 32)


def lanes_of(words: Words, value: Value) -> NDArray[np.uint64]:
    """[thread][lane] from [thread][word]."""
    bits = np.unpackbits(np.ascontiguousarray(words, "<u4").view(np.uint8), axis=1, bitorder="little")
    fields = bits[:, : value.lanes * value.width].reshape(len(words), value.lanes, value.width)
    return fields @ (np.uint64(1) << np.arange(value.width, dtype=np.uint64))


def differing_threads(stock: Words, optimized: Words, results: Sequence[Value]) -> int:
    """How many threads' results differ, given as [thread][word]. In a float lane, any NaN equals any other."""
    differs = np.zeros(len(stock), bool)
    start = 0
    for value in results:
        lanes = np.stack([lanes_of(words[:, start : start + value.words], value) for words in (stock, optimized)])
        masked = lanes & np.uint64(value.nan_mask)
        both_nan = ((value.first_nan <= masked) & (masked <= value.last_nan)).all(axis=0)
        differs |= ((lanes[0] != lanes[1]) & ~both_nan).any(axis=1)
        start += value.words
    return int(differs.sum())


def timed(kernel: Any, groups: int, threads: int, arguments: tuple[Any, ...]) -> float:
    """In ms. It runs twice, as the first run warms the caches."""
    import cupy  # type: ignore[import-not-found]

    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    for _ in range(2):
        start.record()
        kernel((groups,), (threads,), arguments)
        end.record()
        end.synchronize()
    return cupy.cuda.get_elapsed_time(start, end)


def launch(path: Path, inputs: Words, output_words: int, rounds: int = 1) -> tuple[Words, float]:
    """Run that PTX on an array [warp][word][lane], and give the results as [thread][word] and the time in ms."""
    import cupy

    kernel, warps = cupy.RawModule(path=str(path)).get_function(ENTRY), len(inputs)
    outputs = cupy.zeros((warps, output_words, WARP), np.uint32)
    time = timed(kernel, warps * WARP // BLOCK, BLOCK, (cupy.asarray(inputs), outputs, np.uint32(rounds)))
    return cupy.asnumpy(outputs).transpose(0, 2, 1).reshape(-1, output_words), time


def finite_bytes(count: int, seed: int) -> NDArray[np.uint8]:
    """Random, but no half or float among them is infinite or a NaN, whose bits may differ."""
    found = np.random.default_rng(seed).integers(256, size=count, dtype=np.uint8)
    return np.where(found & 0x7C == 0x7C, found ^ 0x40, found)


def launch_kernel(path: Path, entry: str, inputs: Sequence[NDArray[np.uint8]]) -> tuple[NDArray[np.uint8], float]:
    """Run a whole kernel with a warp to a row, and give its output and the time in ms."""
    import cupy

    kernel, output = (
        cupy.RawModule(path=str(path)).get_function(entry),
        cupy.zeros(ROWS * BLOCKS * BLOCK_BYTES, np.uint8),
    )
    time = timed(kernel, ROWS, WARP, (*map(cupy.asarray, inputs), output, np.uint32(BLOCKS)))
    return cupy.asnumpy(output), time


def run_kernel(case: dict[str, Any], folder: Path) -> bool:
    inputs = [finite_bytes(ROWS * BLOCKS * BLOCK_BYTES, seed) for seed in range(case["inputs"])]
    paths = [folder / f"{case['name']}.{variant}.ptx" for variant in VARIANTS]
    stock, optimized = (launch_kernel(path, case["name"], inputs)[0] for path in paths)
    if wrong := np.count_nonzero(stock != optimized):
        print(f"{case['name']}\tDIFFERENT in {wrong} bytes")
        return False
    report_times(case["name"], lambda: [launch_kernel(path, case["name"], inputs)[1] for path in paths])
    return True


def report_times(name: str, time_both: Callable[[], list[float]]) -> None:
    """Taking turns spreads a drift in the clock rate over both."""
    before, after = map(statistics.median, zip(*(time_both() for _ in range(REPEATS))))
    print(f"{name}\t{before:.3f}\t{after:.3f}\t{before / after:.2f}")


def check_instruction(case: dict[str, Any], folder: Path) -> bool:
    arrays = np.load(folder / f"{case['name']}.npz")
    found, _ = launch(folder / f"{case['name']}.ptx", arrays["inputs"], 1)
    wrong = differing_threads(arrays["expected"].reshape(-1, 1), found, [Value(**case["results"][0])])
    print(
        f"{case['name']}\t"
        + (f"DIFFERENT from its meaning in {wrong} of {len(found)} threads" if wrong else "as meant")
    )
    return not wrong


def run_pair(case: dict[str, Any], folder: Path, rounds: int) -> bool:
    arguments, results = ([Value(**value) for value in case[key]] for key in ("arguments", "results"))
    words_in, words_out = (sum(value.words for value in values) for values in (arguments, results))
    inputs = np.random.default_rng(0).integers(1 << 32, size=(TIMED_THREADS // WARP, words_in, WARP), dtype=np.uint32)
    plain, chained = (
        [folder / f"{case['name']}.{variant}{form}.ptx" for variant in VARIANTS] for form in ("", ".chained")
    )

    stock, optimized = (launch(path, inputs[: CHECKED_THREADS // WARP], words_out)[0] for path in plain)
    if wrong := differing_threads(stock, optimized, results):
        print(f"{case['name']}\tDIFFERENT in {wrong} of {CHECKED_THREADS} threads")
        return False
    report_times(case["name"], lambda: [launch(path, inputs, words_in, rounds)[1] for path in chained])
    return True


def run(folder: Path, rounds: int) -> bool:
    try:
        manifest = json.loads((folder / MANIFEST).read_text())
        import cupy
    except OSError as error:
        sys.exit(f"{folder} is not a prepared folder: {error}")
    except ImportError:
        sys.exit("CuPy is missing: install the build for your CUDA version, such as cupy-cuda13x")
    device = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    print(f"# {device}, PTX for {manifest['chip']}, {TIMED_THREADS} threads, {rounds} rounds of {CALLS} calls")
    print("case\tstock_ms\toptimized_ms\tspeedup")
    checks = {"instruction": check_instruction, "pair": partial(run_pair, rounds=rounds), "kernel": run_kernel}
    verdicts = [checks[case["kind"]](case, folder) for case in manifest["cases"]]
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    preparing = commands.add_parser("prepare", help="write PTX files and a manifest")
    preparing.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="STOCK OPTIMIZED",
        help="files or folders, in pairs; by default, every instruction, format and whole kernel",
    )
    preparing.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    preparing.add_argument("--chip", default="sm_80", help="default: %(default)s")
    running = commands.add_parser("run", help="check and time each case on the GPU")
    running.add_argument("folder", type=Path, metavar="DIR")
    running.add_argument("--rounds", type=int, default=100, help="rounds of each thread (default: %(default)s)")
    options = parser.parse_args()
    if options.command == "prepare":
        from gpu_cases import prepare

        return not prepare(options.paths, options.chip, options.output)
    if not 0 < options.rounds < 1 << 32:
        parser.error("--rounds must be positive, and fit 32 bits")
    return not run(options.folder, options.rounds)


if __name__ == "__main__":
    sys.exit(int(main()))
