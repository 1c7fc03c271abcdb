"""Reads what a user's own back end has made."""

from egvec.toolchain import amdgpu, cpu, sass
from egvec.toolchain.records import MachineCode

_ELF = b"\x7fELF"


def read_code(code: bytes, chip: str, nvdisasm: str | None = None) -> dict[str, MachineCode]:
    """The functions of a cubin, or of AMD's assembly."""
    return (
        sass.read_cubin(code, chip, nvdisasm)
        if code.startswith(_ELF)
        else amdgpu.kernels_in(code.decode(errors="replace"))
    )


def listings_in(code: bytes) -> dict[str, str]:
    """The text of each."""
    if code.startswith(_ELF):
        return sass.listings_in(sass.disassembly(code))
    text = code.decode(errors="replace")
    return (cpu if text.startswith("_: # @") else amdgpu).listings_in(text)
