"""Writes the cases that gpu_timing.py runs: PTX, inputs, and what egvec's meanings say of the results."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import whole
from gpu_timing import CALLS, CHECKED_THREADS, ENTRY, MANIFEST, VARIANTS, WARP, Value

from egvec import api
from egvec.errors import InputError, ToolError
from egvec.frontend.llvm.function import LlvmFile
from egvec.frontend.mlir.snippets import write_function
from egvec.ir import program
from egvec.ir.evaluate import Samples, random_lanes, run
from egvec.ir.ops import definition, op_on
from egvec.ir.terms import Op, lanewise, variable
from egvec.ir.threads import over_warp
from egvec.ir.types import I32, WORD, Type
from egvec.target.backends.nvptx import BACKEND
from egvec.toolchain import Subject, llvm, tools
from egvec.toolchain.functions import functions_in
from egvec.toolchain.harness import KernelJob
from egvec.toolchain.nvptx import ABI, CHIPS
from egvec.toolchain.words import OpWriter, listed, word_count

FORMATS = sorted((Path(__file__).parent / "cases").glob("*formats/*.mlir"))
Entry = dict[str, Any]  # Of the manifest.


def describe(type: Type) -> Value:
    width = type.element.width
    if not type.element.is_float or type.element.format.nans == "none":
        return Value(type.lanes, width)
    form = type.element.format
    magnitude = (1 << form.exponent + form.mantissa) - 1
    if form.nans == "minus_zero":
        return Value(type.lanes, width, (1 << width) - 1, magnitude + 1, magnitude + 1)
    infinity = magnitude >> form.mantissa << form.mantissa
    return Value(type.lanes, width, magnitude, infinity + 1 if form.nans == "ieee" else magnitude, magnitude)


def functions_of(path: Path) -> list[Subject]:
    """The functions of a file that take and give scalars and vectors."""
    found = (function for _, function in functions_in(str(path), path.read_text()))
    return [function for function in found if isinstance(function, Subject) and function.is_on_registers]


def file_pairs(paths: Sequence[Path]) -> Iterator[tuple[Path, Path]]:
    """The paths two by two. Two folders stand for the files of the same name in both."""
    if len(paths) % 2:
        sys.exit("give the paths in pairs: stock, then optimized")
    for stock, optimized in zip(paths[::2], paths[1::2]):
        if stock.is_dir():
            yield from ((path, optimized / path.name) for path in sorted(stock.glob("*.mlir")))
        else:
            yield stock, optimized


def ptx(function: Subject, chip: str) -> str:
    """PTX for `kernel(const uint32_t *in, uint32_t *out, uint32_t rounds)`, which runs the function in each thread.

    The grid is 1-D. Both buffers are arrays [warp][word][lane], so that a warp's accesses coalesce. Every round does
    the same work, and there must be at least one.
    """

    if not re.fullmatch(CHIPS, chip):
        raise ToolError(f"{chip!r} is not an NVIDIA chip")
    if not function.is_on_registers:
        raise ToolError("only a function that takes and gives scalars and vectors can be run")
    rows = [f"[{word_count(types) * WARP} x i32]" for types in (function.arguments, function.results)]
    addresses = f"""
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %first = mul i32 %block, %size
  %global = add i32 %first, %id
  %warp = udiv i32 %global, {WARP}
  %lane = urem i32 %global, {WARP}
  %in = getelementptr {rows[0]}, ptr addrspace(1) %source, i32 %warp, i32 %lane
  %out = getelementptr {rows[1]}, ptr addrspace(1) %target, i32 %warp, i32 %lane"""
    text = llvm.assembly(KernelJob(function, ENTRY, ABI, chip, WARP, addresses=addresses, stride=WARP))
    if isinstance(text, ToolError):
        raise text
    return text


def chained(function: Subject) -> Subject:
    """It calls the function again and again between its loads and its stores, so that the arithmetic sets the time.

    Each call's results are xored into every argument, or the compilers would share work between the calls.
    """
    count, block = word_count(function.arguments), OpWriter()
    arguments = words = [f"%word{number}" for number in range(count)]
    for _ in range(CALLS):
        results, words = block.call(function, "once", words), list(words)
        for number in range(max(count, len(results))):
            words[number % count] = block.add(
                f"arith.xori {words[number % count]}, {results[number % len(results)]} : i32"
            )
    types = listed(["i32"] * count)
    head = f"func.func @chained({listed(f'{word}: i32' for word in arguments)}) -> ({types})"
    text = f"{head} {{\n{block}\nreturn {listed(words)} : {types}\n}}\n"
    signature = (Type(I32),) * count
    return Subject(text, "chained", signature, signature, symbols=function.symbols + function.renamed("once") + "\n")


def _entry(kind: str, name: str, arguments: Sequence[Type], results: Sequence[Type]) -> Entry:
    described = ([describe(type)._asdict() for type in types] for types in (arguments, results))
    return {"kind": kind, "name": name, **dict(zip(("arguments", "results"), described))}


def write_pair(stock: Subject, optimized: Subject, name: str, chip: str, folder: Path) -> Entry:
    if (stock.arguments, stock.results) != (optimized.arguments, optimized.results):
        raise InputError("the two functions have different types")
    for variant, function in zip(VARIANTS, (stock, optimized)):
        (folder / f"{name}.{variant}.ptx").write_text(ptx(function, chip))
        (folder / f"{name}.{variant}.chained.ptx").write_text(ptx(chained(function), chip))
    return _entry("pair", name, stock.arguments, stock.results)


def instructions(target: api.Target) -> Iterator[Op]:
    """Every variant of each intrinsic that egvec writes for the chip."""
    for row in BACKEND.instructions:
        if row.name in BACKEND.reductions:
            variants = [(combiner, WARP, 1) for combiner in BACKEND.reductions[row.name]]
        elif row.name == BACKEND.ternary_logic:
            variants = [(table,) for table in (0xCA, 0xD8, 0xE8, 0x1E, 0x96)]
        else:
            variants = row.examples
        if row.intrinsic and target.has(row.name):
            yield from (op_on(row.name, I32, *params) for params in variants)


def write_instruction(op: Op, chip: str, folder: Path) -> Entry:
    name, intrinsic = "-".join(map(str, (op.name, *op.params))), definition(op).intrinsic
    types = tuple(map(Type, op.operands))
    result = program.Value(lanewise(op, *(variable(n, type.bits) for n, type in enumerate(types))), Type(I32))
    [(_, function)] = functions_in(name, write_function(types, [result]))
    (folder / f"{name}.ptx").write_text(ptx(function, chip))

    rng, warps, inputs = np.random.default_rng(0), CHECKED_THREADS // WARP, []
    for number in range(len(types)):
        element, lanes = (own := intrinsic.type_of(number)).element, own.lanes
        inputs.append(Samples.of_lanes(random_lanes(element, (warps, WARP * lanes), rng), element.width))
    [expected] = run(over_warp(program.Program(types, (result,)), WARP), inputs, warps).outputs
    words = np.stack([samples.lanes(type.bits) for samples, type in zip(inputs, types)], axis=1)
    np.savez(folder / name, inputs=words.astype(np.uint32), expected=expected.lanes(WORD).astype(np.uint32))
    return _entry("instruction", name, types, [intrinsic.type_of(-1)])


def write_kernel(path: Path, chip: str, folder: Path) -> Entry:
    """One of `whole.py`. Its last pointer is its output."""
    [file] = api.optimize(whole.compiled(path, chip), chip).files
    for variant, llvm_ir in zip(VARIANTS, (file.before, file.mlir)):
        (folder / f"{path.stem}.{variant}.ptx").write_text(tools.run("llc", "-O3", f"-mcpu={chip}", text=llvm_ir))
    [kernel] = LlvmFile(path.name, file.before.encode()).functions
    return {"kind": "kernel", "name": path.stem, "inputs": len(kernel.source.parameters) - 2}


def _optimized_formats(target: api.Target, folder: Path) -> Iterator[tuple[Path, Path]]:
    for path, file in zip(FORMATS, api.optimize(FORMATS, target).files, strict=True):
        (folder / path.name).write_text(file.mlir)
        yield path, folder / path.name


def prepare(paths: Sequence[Path], chip: str, folder: Path) -> bool:
    """Without paths: each instruction of the chip, and each whole kernel and format against what egvec makes of it."""
    folder.mkdir(parents=True, exist_ok=True)
    pairs, cases, complete = file_pairs(paths), list[Entry](), True
    if not paths:
        target = api.load_target(chip)
        cases = [write_instruction(op, chip, folder) for op in instructions(target)]
        cases += [write_kernel(path, chip, folder) for suite in whole.SUITES for path in whole.kernels(suite)]
        pairs = _optimized_formats(target, folder)
    for stock, optimized in pairs:
        try:
            before, after = functions_of(stock), functions_of(optimized)
            if len(before) != len(after):
                raise InputError(f"{optimized} holds a different number of functions")
            for old, new in zip(before, after):
                cases.append(write_pair(old, new, f"{len(cases):03}-{stock.stem}", chip, folder))
        except (InputError, ToolError, OSError) as error:
            print(f"{stock}: {error}", file=sys.stderr)
            complete = False
    (folder / MANIFEST).write_text(json.dumps({"chip": chip, "cases": cases}, indent=2) + "\n")
    print(f"{len(cases)} cases in {folder}")
    return complete and bool(cases)
