"""Reads a file in whichever language it is."""

from egvec.frontend.function import File
from egvec.frontend.llvm.parsing import is_llvm
from egvec.frontend.ptx.module import is_ptx


def read_file(name: str, data: bytes, dump: str | None = None) -> File:
    """Of a pass log, `dump` chooses the dump."""
    if is_ptx(name, data):
        from egvec.frontend.ptx.function import PtxFile

        return PtxFile(name, data)
    if is_llvm(name, data):
        from egvec.frontend.llvm.function import LlvmFile

        return LlvmFile(name, data)
    from egvec.frontend.mlir.document import document_of
    from egvec.frontend.mlir.function import MlirFile

    return MlirFile(document_of(name, data, dump))
