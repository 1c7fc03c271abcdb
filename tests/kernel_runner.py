"""Runs a GPU kernel's LLVM IR on the CPU, a thread at a time. So its threads must exchange nothing.

The GPU's instructions are written out again here, from their manuals, and not taken from egvec.
"""

import ctypes
import re

import cpu
from llvmlite import binding

from egvec.frontend.llvm.spelling import for_llvm_22


def _bytes(word, signed=False):
    return [(word >> 8 * at & 255) - 256 * (signed and word >> 8 * at + 7 & 1) for at in range(4)]


def _word(lanes):
    return sum((lane & 255) << 8 * at for at, lane in enumerate(lanes))


def _perm(high, low, selector):
    source = _bytes(low) + _bytes(high)
    choices = [*source, *(255 * (source[at] >> 7) for at in (1, 3, 5, 7)), 0, 255]
    return _word(choices[min(each, 13)] for each in _bytes(selector))


def _prmt(low, high, selector):
    source, nibbles = _bytes(low) + _bytes(high), [selector >> 4 * at & 15 for at in range(4)]
    return _word(255 * (source[each & 7] >> 7) if each & 8 else source[each] for each in nibbles)


def _lop3(a, b, c, table):
    return sum((table >> (a >> at & 1) * 4 + (b >> at & 1) * 2 + (c >> at & 1) & 1) << at for at in range(32))


INSTRUCTIONS = {
    "amdgcn.perm": _perm,
    "amdgcn.lerp": lambda a, b, c: _word(x + y + (z & 1) >> 1 for x, y, z in zip(*map(_bytes, (a, b, c)))),
    "amdgcn.ubfe.i32": lambda a, start, size: a >> (start & 31) & (1 << (size & 31)) - 1,
    "amdgcn.readfirstlane.i32": lambda thread: thread & ~31,  # Triton asks only for the first thread's number.
    "nvvm.prmt": _prmt,
    "lop3": _lop3,
    "vabsdiff4": lambda a, b, _: _word(abs(x - y) for x, y in zip(_bytes(a), _bytes(b))),
}
_POSITIONS = {"amdgcn.workitem.id.x": 0, "amdgcn.workgroup.id.x": 1}
_POSITIONS |= {"nvvm.read.ptx.sreg.tid.x": 0, "nvvm.read.ptx.sreg.ctaid.x": 1}
_ASSEMBLY = re.compile(r'(?m)^ *(?:(%[\w.]+) = )?(?:tail )?call (.*?) asm (?:sideeffect )?"(.*?)", ".*?"\((.*)\).*$')


def _without_assembly(found):
    name, type, text, arguments = found.groups()
    if not re.search(r"(ld|st)\.global", text):
        table = f", i32 {text.rstrip(';').rpartition(' ')[2]}" * text.startswith("lop3")
        return f"{name} = call i32 @gpu.{text.partition('.')[0]}({arguments}{table})"
    # A predicated access goes to scratch memory where it is off, and a load then gives its defaults.
    stem, arguments = f"%access{found.start()}", arguments.split(", ")
    [pointer] = (each for each in arguments if each.startswith("ptr"))
    [on] = [each for each in arguments if each.startswith("i1 ")] or ["i1 true"]
    values = [each for each in arguments if each not in (pointer, on)]
    steps = [f"{stem} = select {on}, {pointer}, ptr addrspace(1) @scratch"]
    size = int(re.search(r"\.b(\d+)", text)[1]) // 8
    if name:
        defaults = [int(each, 16) for each in re.findall(r"mov\.u\d+ \$\d+, 0x(\w+)", text)]
        given = re.findall(r"mov\.u\d+ \$\d+, \$(\d+)", text)
        word = type.strip("{ }").partition(",")[0]
        values = values if given else [f"{word} {each}" for each in defaults[-(type.count(",") + 1) :]]
    for number, value in enumerate(values):
        base = "ptr addrspace(1) @scratch" if name else f"ptr addrspace(1) {stem}"
        steps.append(f"{stem}.{number} = getelementptr i8, {base}, i32 {size * number}")
        steps.append(f"store {value}, ptr addrspace(1) {stem}.{number}")
    if name and size == 1 and type != "i8":
        steps += [f"{stem}.byte = load i8, ptr addrspace(1) {stem}", f"{name} = zext i8 {stem}.byte to {type}"]
    elif name:
        steps.append(f"{name} = load {type}, ptr addrspace(1) {stem}")
    return "\n".join(steps)


def run(llir, buffers, size, programs, threads):
    """The kernel takes the buffers, a size, and then pointers that it does not use."""
    position = [0, 0]
    text = _ASSEMBLY.sub(_without_assembly, for_llvm_22(llir.replace("Debug Info Version", "")))
    text = re.sub(r"\b(amdgpu_kernel|ptx_kernel|inreg) ", "", re.sub(r"@llvm\.(amdgcn|nvvm)", r"@gpu.\1", text))
    functions = INSTRUCTIONS | {name: lambda at=at: position[at] for name, at in _POSITIONS.items()}
    callbacks = []
    for name, arguments in dict(re.findall(r"@gpu\.([\w.]+)\((.*?)\)", text)).items():
        count, function = len(re.findall(r"\bi32 ", arguments)), functions[name]
        callbacks.append(ctypes.CFUNCTYPE(ctypes.c_uint32, *[ctypes.c_uint32] * count)(function))
        binding.add_symbol(f"gpu.{name}", ctypes.cast(callbacks[-1], ctypes.c_void_p).value)
        text += f"\ndeclare i32 @gpu.{name}({', '.join(['i32'] * count)})"
    with cpu.compiled(text + "\n@scratch = addrspace(1) global [64 x i8] zeroinitializer, align 16") as address_of:
        [name] = re.findall(r"(?m)^define [^@]*@(\w+)", text)
        signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(buffers), ctypes.c_int32, *[ctypes.c_void_p] * 2)
        kernel = signature(address_of(name))
        for position[1] in range(programs):
            for position[0] in range(threads):
                kernel(*(buffer.ctypes.data for buffer in buffers), size, None, None)
