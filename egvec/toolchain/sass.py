"""NVIDIA's machine code: making it with ptxas, and reading it.

nvdisasm takes ten times as long to start as ptxas takes for a small kernel. But a count needs only each instruction's
opcode and where it branches to, and those are plain fields of its 128 bits. So the common opcodes are decoded here, and
a file with any other goes to nvdisasm.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from egvec.toolchain import listing, tools
from egvec.toolchain.cubin import INSTRUCTION_BYTES, instruction_words, registers_in
from egvec.toolchain.listing import MachineInstruction, Unit
from egvec.toolchain.records import MachineCode
from egvec.toolchain.tools import ToolRunner

_DECODED_CHIPS = r"sm_(8[069]|90a?)"
# By the lowest 9 bits, as nvdisasm names them on those chips.
_TABLE = """
    002:MOV 005:CS2R 007:SEL 008:FSEL 009:FMNMX 00b:FSETP 00c:ISETP 00f:VIMNMX3 010:IADD3 011:LEA 012:LOP3 013:IABS
    015:VABSDIFF4 016:PRMT 017:IMNMX 019:SHF 01a:SGXT 01c:PLOP3 020:FMUL 021:FADD 023:FFMA 024:IMAD 025:IMAD.WIDE
    026:IDP 027:IMAD.HI 028:DMUL 029:DADD 02a:DSETP 02b:DFMA 030:HADD2 031:HFMA2 032:HMUL2 034:HSETP2 035:HFMA2.MMA
    036:VIADD 037:IMMA 039:I2IP 03b:LDSM 03c:HMMA 03e:F2FP 040:HMNMX2 044:STSM 045:I2FP 046:VIADDMNMX 047:VHMNMX
    048:VIMNMX 082:UMOV 087:USEL 08c:UISETP 090:UIADD3 091:ULEA 099:USHF 09a:USGXT 0a4:UIMAD 0a5:UIMAD 0b9:ULDC
    100:FLO 102:FCHK 104:F2F 105:F2I 106:I2F 107:FRND 108:MUFU 109:POPC 110:F2F 111:F2I 112:I2F 118:NOP 119:S2R
    11a:DEPBAR 11d:BAR 141:BSYNC 144:CALL 145:BSSY 147:BRA 14d:EXIT 150:RET 180:LD 181:LDG 182:LDC 184:LDS 185:ST
    186:STG 188:STS 189:SHFL 192:MEMBAR 1ae:LDGSTS 1af:LDGDEPBAR 1c2:R2UR 1c3:S2UR 1c4:REDUX 1c5:WARPGROUP 1c6:FENCE
    1f0:HGMMA
"""
_OPCODES = {int(entry[:3], 16): entry[4:] for entry in _TABLE.split()}
# A modifier that changes the rate or the pipe is part of the name.
_OWN_RATE = ("IMAD.WIDE", "IMAD.HI", "HFMA2.MMA", "HADD2.F32")
_TABLE_BANK = 3  # Of constant memory: the one that holds a module's own constants.
_ACCESS_BYTES = (1, 1, 2, 2, 4, 8, 16, 16)  # By the size field of a load or a store.
_OLDEST = 75  # That ptxas 13 compiles for. It takes the PTX of older chips.
_ALWAYS = 7  # The predicate PT.


def compile_ptx(ptx: str, chip: str, runner: ToolRunner) -> dict[str, MachineCode]:
    return read_cubin(assemble(ptx, chip, runner).read_bytes(), chip)


def assemble(ptx: str, chip: str, runner: ToolRunner) -> Path:
    folder = runner.new_folder()
    source, cubin = folder / "kernels.ptx", folder / "kernels.cubin"
    source.write_text(ptx, encoding="utf-8")
    chip = chip if int(chip[3:].rstrip("af")) >= _OLDEST else f"sm_{_OLDEST}"
    # What is to be linked later is otherwise refused, or dropped if no kernel calls it.
    linking = ["--compile-only"] if re.search(r"(?m)^\.(extern \.(func|global|const)|visible \.func)", ptx) else []
    runner.run("ptxas", [tools.find("ptxas"), *linking, f"--gpu-name={chip}", "-o", cubin, source])
    return cubin


def read_cubin(cubin: bytes, chip: str, nvdisasm: str | None = None) -> dict[str, MachineCode]:
    """Each kernel and each visible function, by name."""
    listings, registers = decode(cubin, chip) or kernels_in(disassembly(cubin, nvdisasm)), registers_in(cubin)
    return {name: MachineCode(code, registers.get(name, 0)) for name, code in listings.items()}


def disassembly(cubin: bytes, nvdisasm: str | None = None) -> str:
    with tools.tool_runner(tools.TIMEOUT_SECONDS) as runner:
        (path := runner.folder / "kernels.cubin").write_bytes(cubin)
        command: tools.Command = [nvdisasm or tools.find("nvdisasm"), "--print-code", "--no-dataflow", path]
        return runner.run("nvdisasm", command).output.decode()


def listings_in(text: str) -> dict[str, str]:
    """The lines of each kernel in nvdisasm's output."""
    _, *parts = re.split(r"(?m)^\s*\.section\s+\.text\.([^,]+),", text)
    return dict(zip(parts[::2], parts[1::2]))


def kernels_in(text: str) -> dict[str, list[MachineInstruction]]:
    return {
        name: listing.read(code, r"(\.L\w+|\$[\w$]+):", r"\b(?:BRA|CALL)\b.*\((\.L\w+|\$[\w$]+)\)", _read_line)
        for name, code in listings_in(text).items()
    }


def _read_line(line: str) -> Iterator[MachineInstruction]:
    """An instruction is its address in a comment, perhaps a predicate, and its name with modifiers after dots."""
    if found := re.match(r"\s*/\*\w+\*/\s+(@\S+\s+)?(\w+)([\w.]*)\s*(.*)", line):
        guard, opcode, modifiers, operands = found.groups()
        bits = re.search(r"\.[US]?(8|16|64|128)\b", modifiers)
        size = int(bits[1]) // 8 if bits else 4
        is_lookup = opcode == "LDC" and f"c[{_TABLE_BANK:#x}]" in operands
        traffic = size if opcode in ("LDG", "STG") or is_lookup else 0
        opcode = next((name for name in _OWN_RATE if (opcode + modifiers).startswith(name)), opcode)
        yield _instruction(opcode, conditional=bool(guard) or "," in operands)._replace(traffic=traffic)


def _instruction(opcode: str, conditional: bool) -> MachineInstruction:
    ends = opcode in ("BRA", "EXIT", "RET") and not conditional
    return MachineInstruction(opcode, _unit(opcode), falls_through=not ends, on_stack=opcode in ("LDL", "STL"))


def _unit(opcode: str) -> Unit:
    if opcode in ("LDG", "STG", "LDGSTS"):
        return "global"
    if opcode in ("LDS", "STS", "LDL", "STL", "LD", "ST", "LDSM", "STSM"):  # LD and ST reach the stack.
        return "local"
    # LDC reads a parameter. The names that start with U run once a warp, on the uniform unit.
    return "other" if opcode in ("BRA", "NOP", "LDC", "LDCU") or opcode.startswith("U") else "vector"


def decode(cubin: bytes, chip: str) -> dict[str, list[MachineInstruction]] | None:
    """The instructions of each kernel, read without nvdisasm. None if the chip or an opcode is not known."""
    if not re.fullmatch(_DECODED_CHIPS, chip):
        return None
    kernels = {}
    for name, words in instruction_words(cubin):
        if any(word & 0x1FF not in _OPCODES for word in words):
            return None
        kernels[name] = [_decode_word(word, index, chip) for index, word in enumerate(words)]
    return kernels


def _decode_word(word: int, index: int, chip: str) -> MachineInstruction:
    def field(start: int, width: int) -> int:
        return word >> start & (1 << width) - 1

    opcode, guarded = _OPCODES[field(0, 9)], field(12, 4) != _ALWAYS
    opcode += ".F32" * (opcode == "HADD2" and field(78, 1))
    if opcode in ("LDG", "STG") or (opcode == "LDC" and field(54, 5) == _TABLE_BANK):
        return _instruction(opcode, guarded)._replace(traffic=_ACCESS_BYTES[field(73, 3)])
    if opcode not in ("BRA", "CALL"):  # A long loop is left by a call that never returns.
        return _instruction(opcode, guarded)
    # The distance from the next instruction is signed, in units of 4 bytes. sm_90 has eight more bits below it.
    distance = field(34, 48) - (field(81, 1) << 48)
    if chip.startswith("sm_90"):
        distance = distance << 8 | field(16, 8)
    conditional = guarded or field(87, 4) != _ALWAYS or field(32, 2) > 1  # A second predicate, or a test of divergence.
    return _instruction(opcode, conditional)._replace(target=index + 1 + distance * 4 // INSTRUCTION_BYTES)
