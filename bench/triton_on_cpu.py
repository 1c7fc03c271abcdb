"""Compiles Triton kernels with egvec and without, runs both on the CPU, and compares what they store.

FILE has KERNELS, a list of a function, its arguments' types as one string, and its constants. Each GPU thread is a
thread of the host, so that they can exchange values. The GPU's instructions are written out again here, from their
manuals, and not taken from egvec. A matrix product, which egvec never changes, is only a hash of its warp's operands.
"""

import ctypes
import hashlib
import re
import runpy
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import click
import cpu
import numpy as np
import triton
from gpu_timing import finite_bytes
from llvmlite import binding
from triton.compiler import ASTSource
from triton_kernels import TARGETS, WARPS

from egvec import api
from egvec.frontend.llvm.constants import plain_type
from egvec.frontend.llvm.module import after_type, bracketed, split_list
from egvec.frontend.llvm.spelling import for_llvm_22

WARP, SLOT = 32, 64  # Each argument of a call is passed in a slot of so many bytes.
_CALL = re.compile(
    r"(?m)^ *(?:(?P<result>%[\w.]+) = )?(?:tail )?call (?:\w+ |range\(.*?\) )*?(?P<type>void|\w+|<.*?>|\{.*?\}) "
    r'(?:@llvm\.(?P<name>(?:amdgcn|nvvm)\.[\w.]+)|asm (?:sideeffect )?"(?P<text>.*?)", ".*?")(?P<rest>\(.*)'
)
here = threading.local()  # The number of this thread, its program, and its group.


class Group:
    def __init__(self, threads):
        self.barrier, self.sent = threading.Barrier(threads), [None] * threads
        self.warps = [threading.Barrier(WARP) for _ in range(threads // WARP)]

    def abort(self):
        for barrier in (self.barrier, *self.warps):
            barrier.abort()


def _of_warp(value):
    """What each thread of the warp gives."""
    warp = here.thread // WARP
    here.group.sent[here.thread] = value
    here.group.warps[warp].wait()
    values = here.group.sent[warp * WARP : (warp + 1) * WARP]
    here.group.warps[warp].wait()
    return values


def _lane():
    return here.thread % WARP


def _bytes(word, signed=False):
    return struct.unpack("4b" if signed else "4B", word.to_bytes(4, "little"))


def _word(lanes, width=8):
    return sum(lane % (1 << width) << width * at for at, lane in enumerate(lanes))


def _dot(a_signed, a, b_signed, b, total):
    return total + sum(x * y for x, y in zip(_bytes(a, a_signed), _bytes(b, b_signed)))


def _perm(high, low, selector):
    source = _bytes(low) + _bytes(high)
    choices = [*source, *(255 * (source[at] >> 7) for at in (1, 3, 5, 7)), 0, 255]
    return _word(choices[min(each, 13)] for each in _bytes(selector))


def prmt(low, high, selector):
    source, nibbles = _bytes(low) + _bytes(high), [selector >> 4 * at & 15 for at in range(4)]
    return _word(255 * (source[each & 7] >> 7) if each & 8 else source[each] for each in nibbles)


def lop3(a, b, c, table):
    return _word((table >> (a >> at & 1) * 4 + (b >> at & 1) * 2 + (c >> at & 1) for at in range(32)), 1)


def _dpp(old, value, control, rows, banks, fills_zero):
    values, (row, at), amount = _of_warp(value), divmod(_lane(), 16), control & 15
    sources = {0x100: at + amount, 0x110: at - amount, 0x120: (at - amount) % 16, 0x150: amount, 0x160: at ^ amount}
    sources[0x140] = at ^ (7 if amount else 15)
    source = at & 12 | control >> at % 4 * 2 & 3 if control < 0x100 else sources[control - amount]
    if not (rows >> row & 1 and banks >> at // 4 & 1):
        return old
    return values[16 * row + source] if 0 <= source < 16 else 0 if fills_zero & 1 else old


def _ldmatrix(transposes, address):
    """Four matrices of 8 by 8 half-words. Each thread names a row, and gets two half-words of each."""
    rows, (row, pair) = _of_warp(struct.unpack("8H", ctypes.string_at(address, 16))), divmod(_lane(), 4)
    places = [(2 * pair + n, row) if transposes else (row, 2 * pair + n) for n in range(2)]
    return _word((rows[8 * matrix + y][x] for matrix in range(4) for y, x in places), 16)


def _matrix_product(*operands):
    """Floats from 1 to 2."""
    digest = hashlib.sha256(repr((_lane(), _of_warp(operands))).encode()).digest()
    return int.from_bytes(digest) & _word([0x7FFFFF] * 8, 32) | _word([0x3F800000] * 8, 32)


def _access(text, *arguments):
    """A load or a store of assembly, which may be predicated. Where a load is off, it gives its defaults."""
    found = re.search(r"(?:@\$(\d+) )?(ld|st)\.global\S*?(?:\.v(\d))?\.b(\d+) .*\[ \$(\d+) ", text)
    count, width, is_load = int(found[3] or 1), int(found[4]), found[2] == "ld"
    operands = [None] * count * is_load + list(arguments)
    address, is_on = operands[int(found[5])], not found[1] or operands[int(found[1])] & 1
    if is_load and is_on:
        return int.from_bytes(ctypes.string_at(address, count * width // 8), "little")
    if is_load:
        moves = dict(re.findall(r"mov\.u\d+ (\$\d+), (\S+?);", text)).values()
        return _word((operands[int(x[1:])] if x[0] == "$" else int(x, 16) for x in moves), width)
    stored = _word(operands[:count], width).to_bytes(count * width // 8, "little")
    return ctypes.memmove(address, stored, len(stored) * is_on)


def _copy(text, destination, source, size, is_on=1):
    """It is done at once, and so before any wait for it."""
    whole = int(re.search(r"\], (0x\w+),", text)[1], 16)
    ctypes.memmove(destination, ctypes.string_at(source, size * (is_on & 1)).ljust(whole, b"\0"), whole * (is_on & 1))


# By a pattern for an intrinsic's name, or for assembly. The latter is given its text first.
INSTRUCTIONS = {
    r"amdgcn\.workitem\.id\.x|nvvm\.read\.ptx\.sreg\.tid\.x": lambda: here.thread,
    r"(amdgcn\.workgroup\.id|nvvm\.read\.ptx\.sreg\.ctaid)\.x": lambda: here.program,
    r"(amdgcn\.workgroup\.id|nvvm\.read\.ptx\.sreg\.ctaid)\.y|nvvm\.cp\.async\.\w+\.group": lambda *_: 0,
    r"amdgcn\.s\.barrier|nvvm\.barrier\.cta": lambda *_: here.group.barrier.wait(),
    r"amdgcn\.perm$": _perm,
    r"amdgcn\.lerp": lambda a, b, c: _word(x + y + (z & 1) >> 1 for x, y, z in zip(*map(_bytes, (a, b, c)))),
    r"amdgcn\.ubfe": lambda a, start, size: a >> (start & 31) & (1 << (size & 31)) - 1,
    r"amdgcn\.sdot4": lambda a, b, c, _: _dot(True, a, True, b, c),
    r"amdgcn\.sudot4": lambda a_signed, a, b_signed, b, c, _: _dot(a_signed & 1, a, b_signed & 1, b, c),
    r"amdgcn\.readfirstlane": lambda x: _of_warp(x)[0],
    r"amdgcn\.readlane": lambda x, lane: _of_warp(x)[lane],
    r"amdgcn\.update\.dpp": _dpp,
    r"amdgcn\.permlanex16": lambda _, x, low, high, *__: _of_warp(x)[
        ~_lane() & 16 | (high << 32 | low) >> _lane() % 16 * 4 & 15
    ],
    r"amdgcn\.wmma|mma\.sync": _matrix_product,
    r"nvvm\.prmt": prmt,
    r"nvvm\.idp4a\.s\.s": lambda a, b, c: _dot(True, a, True, b, c),
    r"nvvm\.shfl\.sync\.bfly": lambda _, x, mask, __: _of_warp(x)[_lane() ^ mask],
    r"nvvm\.redux\.sync\.add": lambda x, _: sum(_of_warp(x)),
    r"nvvm\.ldmatrix.*x4\.b16": partial(_ldmatrix, False),
    r"nvvm\.ldmatrix.*x4\.trans": partial(_ldmatrix, True),
    r"lop3": lambda text, a, b, c: lop3(a, b, c, int(text.rstrip(";").rpartition(" ")[2])),
    r"vabsdiff4": lambda _, a, b, __: _word(abs(x - y) for x, y in zip(_bytes(a), _bytes(b))),
    r".*(ld|st)\.global": _access,
    r".*cp\.async\.c[ag]": _copy,
}


def _for_cpu(llir, calls):
    """Each instruction of the GPU becomes a call of `@gpu` with its number in `calls`, and memory for its values."""

    def as_call(found):
        name, stem, steps, sizes = found["name"] or found["text"], f"%slot{found.start()}", [], []
        meaning = next((each for pattern, each in INSTRUCTIONS.items() if re.match(pattern, name)), None)
        if not meaning:
            raise api.ToolError(f"{name} is not written out for the CPU")
        for number, argument in enumerate(split_list(bracketed(found["rest"], 0))):
            argument = re.sub(r"\b(noundef|nonnull|range\(.*?\)) ", "", argument)
            type = plain_type(argument.removesuffix(after_type(argument)).strip())
            sizes.append(-(-type.bits // 8) if type else 8)
            steps += [
                f"{stem}.{number} = getelementptr i8, ptr %slots, i32 {SLOT * number}",
                f"store {argument}, ptr {stem}.{number}",
            ]
        calls.append((partial(meaning, name) if found["text"] else meaning, sizes))
        steps.append(f"call void @gpu(i32 {len(calls) - 1}, ptr %slots)")
        return "\n".join(steps + [f"{found['result']} = load {found['type']}, ptr %slots"] * bool(found["result"]))

    text = re.sub(
        r" addrspace\(\d+\)|\b(amdgpu_kernel|ptx_kernel|inreg) ",
        " ",
        for_llvm_22(llir.replace("Debug Info Version", "")),
    )
    text = re.sub(
        r"(?m)^(define .*\n(?:\S+:.*\n)?)", rf"\1%slots = alloca [32 x <{SLOT} x i8>]\n", _CALL.sub(as_call, text)
    )
    shared = "@global_smem = global [65536 x i8] zeroinitializer, align 64"
    return re.sub(r"(?m)^@global_smem = .*", shared, text) + "\ndeclare void @gpu(i32, ptr)" + cpu.ROUND_TO_BF16


def run(llir, arguments, programs, threads=WARP * WARPS):
    """The arguments are arrays and ints. The kernel takes two more pointers, which it does not use."""
    calls, errors = [], []
    text = _for_cpu(llir, calls)

    @ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p)
    def call(number, slots):
        meaning, sizes = calls[number]
        values = (int.from_bytes(ctypes.string_at(slots + SLOT * n, size), "little") for n, size in enumerate(sizes))
        try:
            ctypes.memmove(slots, ((meaning(*values) or 0) % (1 << 8 * SLOT)).to_bytes(SLOT, "little"), SLOT)
        except Exception as error:  # It cannot pass through the kernel.
            errors.append(error)
            here.group.abort()

    def run_thread(group, program, thread):
        here.group, here.program, here.thread = group, program, thread
        kernel(*(each if isinstance(each, int) else each.ctypes.data for each in arguments), None, None)

    binding.add_symbol("gpu", ctypes.cast(call, ctypes.c_void_p).value)
    types = [ctypes.c_int32 if isinstance(each, int) else ctypes.c_void_p for each in (*arguments, None, None)]
    with cpu.compiled(text) as address_of, ThreadPoolExecutor(threads) as pool:
        kernel = ctypes.CFUNCTYPE(None, *types)(address_of(re.search(r"(?m)^define [^@]*@(\w+)", text)[1]))
        for program in range(programs):
            list(pool.map(partial(run_thread, Group(threads), program), range(threads)))
    if errors:
        raise errors[0]


def stored_by(llir, types, size):
    """The buffers after two programs, with every int `size`. Floats start finite, and all their NaNs end alike."""
    count, rng = 256 * size, np.random.default_rng(0)
    arguments = [
        size
        if type == "i32"
        else finite_bytes(count, n)
        if "f" in type
        else rng.integers(256, size=count, dtype=np.uint8)
        for n, type in enumerate(types)
    ]
    run(llir, arguments, programs=2)
    for type, buffer in zip(types, arguments):
        if "f" in type:
            words = buffer.view(np.uint32 if type == "*fp32" else np.uint16)
            magnitude, infinity = (
                np.iinfo(words.dtype).max >> 1,
                {"*fp32": 0x7F800000, "*fp16": 0x7C00, "*bf16": 0x7F80}[type],
            )
            words[words & magnitude > infinity] = magnitude
    return b"".join(buffer.tobytes() for buffer in arguments if not isinstance(buffer, int))


def llir_pair(function, types, constants, chip):
    """Without egvec, and with it."""
    signature = dict(zip(function.arg_names, [*types, *["constexpr"] * len(constants)]))
    aligned = {(number,): [["tt.divisibility", 16]] for number in range(len(types))}
    source = ASTSource(function, signature, constants, aligned)
    compiled = partial(triton.compile, source, target=TARGETS[chip], options={"num_warps": WARPS})
    stock = compiled().asm["llir"]
    with api.hook_triton():
        return stock, compiled().asm["llir"]


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True))
def main(file):
    triton.knobs.amd.use_buffer_ops, differing = False, 0
    for function, types, constants in runpy.run_path(file)["KERNELS"]:
        for chip in TARGETS:
            pair, size = llir_pair(function, types.split(), constants, chip), 2 * max(constants.values())
            old, new = (stored_by(llir, types.split(), size) for llir in pair)
            verdict = "DIFFERS" if old != new else "the same bytes" if pair[0] != pair[1] else "unchanged"
            click.echo(f"{function.__name__} on {chip}: {verdict}; {api.verify(*pair)}")
            differing += old != new
    raise SystemExit(bool(differing))


if __name__ == "__main__":
    main()
