"""Runs an MLIR function as a warp. A warp region runs as MLIR defines it: on lane 0, on whole vectors.

A value is an array of bit patterns (np.uint64) with a row for each running lane. The lanes go in step, which would
hide a missing barrier, so memory raises `Race` where two lanes touch a cell with no barrier between and one writes.
"""

import math
import re
from functools import reduce

import numpy as np
from iree.compiler import ir

from egvec.frontend.dialects.names import combiner
from egvec.frontend.mlir.document import parse_document
from egvec.frontend.mlir.reader import KernelReader
from egvec.frontend.mlir.tree import blocks, operations
from egvec.ir.dataflow import program_of_block
from egvec.ir.evaluate import Samples, run
from egvec.ir.numbers import compute, from_reals
from egvec.ir.ops import op_on
from egvec.ir.threads import over_warp
from egvec.ir.types import ones, parse_element, parse_type

NOBODY, SEVERAL = -1, -2
BARRIERS = ("gpu.barrier", "spirv.ControlBarrier", "llvm.nvvm.bar.warp.sync", "llvm.amdgcn.wave.barrier")
READS = ("vector.transfer_read", "vector.load", "vector.maskedload", "memref.load")
WRITES = ("vector.transfer_write", "vector.store", "vector.maskedstore", "memref.store")


class Race(Exception):
    pass


def type_of(value):
    return parse_type(str(value.type).replace("index", "i64"))


def shape_of(value):
    return type_of(value).shape or ()


def text_of(op, key):
    return str(op.attributes[key]) if key in op.attributes else ""


def numbers(op, key):
    return [int(number) for number in re.findall(r"(?<![\w-])-?\d+", text_of(op, key))]


def signed(bits, width=64):
    return (bits << np.uint64(64 - width)).view(np.int64) >> (64 - width)


class Memory:
    """Cells, with the lanes that have read and written each since the last barrier."""

    def __init__(self, cells):
        self.cells = np.array(cells, np.uint64)
        self.forget()

    def forget(self):
        self.reader, self.writer = np.full((2, *self.cells.shape), NOBODY)

    def touch(self, lane, where, writes):
        if any((index < 0).any() for index in where):
            raise IndexError(where)
        for others in (self.writer, self.reader)[: 1 + writes]:
            if ((others[where] != NOBODY) & (others[where] != lane)).any():
                raise Race(f"lane {lane} at {where}")
        log = self.writer if writes else self.reader
        log[where] = np.where((log[where] == NOBODY) | (log[where] == lane), lane, SEVERAL)


def run_warp(text, arguments, lanes=32):
    """Runs the first function, and gives its results. An argument is a `Memory`, or has a row for each lane."""
    document = parse_document("warp", text)
    (body,) = blocks(next(function for chunk in document.chunks for function in chunk.functions()))
    warp = Warp(lanes, [value for value in arguments if isinstance(value, Memory)])
    rows = [np.full(lanes, value) if isinstance(value, Memory) else np.array(value, np.uint64) for value in arguments]
    return warp.block(body, rows, {}, np.arange(lanes))


class Warp:
    def __init__(self, size, memories):
        self.size, self.memories = size, memories
        self.programs, self.noise = {}, np.random.default_rng(0)

    def block(self, block, arguments, outer, lanes):
        values = {**outer, **dict(zip(block.arguments, arguments))}
        *body, end = operations(block)
        for op in body:
            values.update(zip(op.results, self.op(op, [values[value] for value in op.operands], values, lanes)))
        return [values[value] for value in end.operands]

    def op(self, op, args, values, lanes):
        name = text_of(op, "intrin").strip('"') or op.name
        match name:
            case "gpu.warp_execute_on_lane_0":
                return self.region(op, args, values, lanes)
            case "scf.if":
                return self.branch(op, args[0], values, lanes)
            case "scf.for":
                carried, bounds = args[3:], [signed(bound, type_of(op.operands[0]).bits) for bound in args[:3]]
                assert all((bound == bound[0]).all() for bound in bounds), "the lanes disagree on a loop's bounds"
                for step in range(*(bound[0] for bound in bounds)):
                    carried = self.block(blocks(op)[0], [np.full(len(lanes), step, np.uint64), *carried], values, lanes)
                return carried
            case _ if name in BARRIERS:
                self.all_run(lanes)
                for memory in self.memories:
                    memory.forget()
                return []
            case "llvm.fence":
                return []
            case _ if name in READS + WRITES:
                return self.access(op, args, lanes)
            case "memref.alloca":
                return [np.array([Memory(np.zeros(op.results[0].type.shape)) for _ in lanes])]
            case "gpu.thread_id" | "gpu.lane_id":
                return [lanes.astype(np.uint64)]
            case "gpu.shuffle":
                return self.shuffle(op, *args, lanes)
            case "gpu.subgroup_reduce":
                return self.subgroup_reduce(op, args[0], lanes)
            case "arith.index_cast" | "arith.index_castui":
                wide = args[0] if name.endswith("ui") else signed(args[0], type_of(op.operands[0]).element.width)
                return [wide.view(np.uint64) & np.uint64(ones(type_of(op.results[0]).element.width))]
            case "vector.extract" if len(args) > 1:
                dynamic = iter(args[1:])
                position = [next(dynamic) if at < 0 else at for at in numbers(op, "static_position")]
                return [args[0][(np.arange(len(lanes)), *position)]]
            case "vector.step":
                return [np.tile(np.arange(*shape_of(op.results[0]), dtype=np.uint64), (len(lanes), 1))]
            case "vector.create_mask":
                indices = np.indices(shape_of(op.results[0]))
                below = [np.greater.outer(signed(bound), index) for bound, index in zip(args, indices)]
                return [np.all(below, axis=0).astype(np.uint64)]
        return self.modelled(op, args, lanes)

    def all_run(self, lanes):
        assert len(lanes) == self.size, "an op for the whole warp runs in only some lanes"

    def region(self, op, args, values, lanes):
        self.all_run(lanes)
        (body,) = blocks(op)
        order = np.argsort(args[0])
        assert args[0][order].tolist() == list(range(*numbers(op, "warp_size")))

        def blocks_of(inner, outer):
            """For each lane, its block of the whole vector."""
            own = shape_of(outer)
            grid = [size // part for size, part in zip(shape_of(inner), own)]
            corners = [np.unravel_index(lane % math.prod(grid), grid) if grid else () for lane in args[0].tolist()]
            return [(0, *(slice(at * n, at * n + n) for at, n in zip(corner, own))) for corner in corners]

        wholes = [np.zeros((1, *shape_of(argument)), np.uint64) for argument in body.arguments]
        for vector, rows, inner, outer in zip(wholes, args[1:], body.arguments, op.operands[1:]):
            places = blocks_of(inner, outer)
            for row in order[::-1]:  # Lane 0 has the last word on what is not distributed.
                vector[places[row]] = rows[row]
        first = order[:1]
        yielded = self.block(body, wholes, {value: rows[first] for value, rows in values.items()}, lanes[first])
        ends = zip(yielded, operations(body)[-1].operands, op.results)
        return [np.array([vector[place] for place in blocks_of(inner, outer)]) for vector, inner, outer in ends]

    def branch(self, op, condition, values, lanes):
        results = [np.zeros((len(lanes), *shape_of(result)), np.uint64) for result in op.results]
        for block, taken in zip(blocks(op), (condition == 1, condition == 0)):
            if taken.any():
                yielded = self.block(block, [], {value: rows[taken] for value, rows in values.items()}, lanes[taken])
                for result, rows in zip(results, yielded):
                    result[taken] = rows
        return results

    def access(self, op, args, lanes):
        writes, masked = op.name in WRITES, "masked" in op.name
        at = next(number for number, rows in enumerate(args) if rows.dtype == object)
        rank = op.operands[at].type.rank
        indices, rest = args[at + 1 : at + 1 + rank], args[at + 1 + rank :]
        shape = shape_of(op.operands[-1 if masked else 0] if writes else op.results[0])
        along = re.findall(r"\w+", text_of(op, "permutation_map").partition("->")[2])
        along = along or [f"d{dimension}" for dimension in range(rank - len(shape), rank)]
        checked = [name for name, safe in zip(along, re.findall(r"\w+", text_of(op, "in_bounds"))) if safe == "false"]
        offsets = dict(zip(along, np.indices(shape)))
        data = np.zeros((len(lanes), *shape), np.uint64)
        if writes or masked:
            data = (rest.pop() if masked else args[0]).copy()
        elif op.name == "vector.transfer_read":
            data.T[...] = rest.pop(0)
        for row, (lane, memory) in enumerate(zip(lanes, args[at])):
            active = rest[0][row] == 1 if rest else np.ones(shape, bool)
            where = [signed(index)[row] + offsets.get(f"d{n}", np.zeros(shape, int)) for n, index in enumerate(indices)]
            for n, index in enumerate(where):
                active &= (index < memory.cells.shape[n]) | (f"d{n}" not in checked)
            where = tuple(np.asarray(index)[active] for index in where)
            memory.touch(lane, where, writes)
            if writes:
                memory.cells[where] = data[row, ...][active]
            else:
                data[row, ...][active] = memory.cells[where]
        return [] if writes else [data]

    def shuffle(self, op, value, offset, width, lanes):
        self.all_run(lanes)
        offset, mode = signed(offset), re.findall(r"\w+", text_of(op, "mode"))[-1]
        source = {"xor": lanes ^ offset, "up": lanes - offset, "down": lanes + offset, "idx": offset}[mode]
        valid = (source >= 0) & (source < signed(width)) & (lanes < signed(width))
        moved = value[source % self.size]
        moved[~valid] = self.garbage(op.results[0], len(lanes))[~valid]
        return [moved, valid.astype(np.uint64)]

    def subgroup_reduce(self, op, value, lanes):
        self.all_run(lanes)
        element = type_of(op.results[0]).element
        combine = op_on(combiner(re.findall(r"\w+", text_of(op, "op"))[-1], element.is_float), element)
        size, stride = (numbers(op, "cluster_size") or [self.size])[0], (numbers(op, "cluster_stride") or [1])[0]
        first = lanes - lanes // stride % size * stride
        return [reduce(lambda a, b: compute(combine, [a, b]), (value[first + n * stride] for n in range(size)))]

    def garbage(self, value, count):
        bits = self.noise.integers(0, 1 << 64, (count, *shape_of(value)), np.uint64)
        return bits & np.uint64(ones(type_of(value).element.width))

    def modelled(self, op, args, lanes):
        """Any op that an island may hold. Poison becomes noise."""
        if op not in self.programs:
            self.programs[op] = self.program(op)
        program, count = self.programs[op], len(lanes)
        if re.search(r"dpp|permlane|swizzle|readlane|redux|shfl", op.name + text_of(op, "intrin")):
            self.all_run(lanes)
            program, count = over_warp(program, self.size), 1
        rows = zip(args, program.inputs)
        outcome = run(program, [Samples.of_lanes(arg.reshape(count, -1), t.element.width) for arg, t in rows], count)
        assert not outcome.trapped.any(), f"{op.name} traps"
        results = []
        for result, samples in zip(op.results, outcome.outputs):
            width, noise = type_of(result).element.width, self.garbage(result, len(lanes))
            poison, bits = samples.poison_lanes(width), samples.lanes(width)
            results.append(np.where(poison.reshape(noise.shape), noise, bits.reshape(noise.shape)))
        return results

    def program(self, op):
        """Islands leave indices alone, so the op is read on i64."""
        names = [f"%in{number}" for number in range(len(op.operands))]
        inputs, outputs = ([str(type_of(value)) for value in values] for values in (op.operands, op.results))
        attributes = ", ".join(f"{key} = {op.attributes[key]}" for key in op.attributes).replace("index", "i64")
        results = ", ".join(f"%out{number}" for number in range(len(outputs)))
        # Some intrinsics are modelled only with constant operands.
        makers = {
            n: value.owner for n, value in enumerate(op.operands) if isinstance(value.owner, ir.OpView | ir.Operation)
        }
        fixed = {n: maker for n, maker in makers.items() if "intrin" in op.attributes and "constant" in maker.name}
        constants = "".join(f"%c{n} ={str(maker).partition('=')[2]}\n" for n, maker in fixed.items())
        operands = ", ".join(f"%c{n}" if n in fixed else name for n, name in enumerate(names))
        text = f"""func.func @op({", ".join(map(": ".join, zip(names, inputs)))}) -> ({", ".join(outputs)}) {{
          {constants}{results} = "{op.name}"({operands}) {{{attributes}}} : ({", ".join(inputs)}) -> ({", ".join(outputs)})
          return {results} : {", ".join(outputs)}
        }}"""
        module = ir.Module.parse(text, op.context)
        return program_of_block(KernelReader(self.size).read(operations(module.body)[0]).body[0])


def random_bits(rng, element, shape):
    if element.is_float:
        return from_reals(rng.normal(1, 0.2, shape) * rng.choice([-1, 1], shape), element).reshape(shape)
    return rng.integers(0, 1 << 64, shape, np.uint64) & np.uint64(ones(element.width))


def arguments_of(text, lanes, bits):
    """The lane's number, and then random values. Only those named `mine` differ between lanes."""
    document, rng = parse_document("case", text), np.random.default_rng(1)
    names = re.findall(r"%(\w+):", re.search(r"(?s)@\w+\(.*?\)", text)[0])
    arguments = [np.arange(lanes)]
    for name, value in list(zip(names, blocks(next(document.chunks[0].functions()))[0].arguments))[1:]:
        if str(value.type).startswith("memref"):
            arguments.append(Memory(bits(rng, parse_element(str(value.type.element_type)), value.type.shape)))
        else:
            rows = bits(rng, type_of(value).element, (lanes, *shape_of(value)))
            arguments.append(rows if name == "mine" else rows[[0] * lanes])
    return arguments


def assert_same_meaning(before, after, lanes=32, bits=random_bits):
    def observe(text):
        arguments = arguments_of(before, lanes, bits)
        results = run_warp(text, arguments, lanes)
        return [rows.tolist() for rows in results + [value.cells for value in arguments if isinstance(value, Memory)]]

    assert observe(after) == observe(before)
