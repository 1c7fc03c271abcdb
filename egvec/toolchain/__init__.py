"""What a function costs one GPU thread, by the real compilers."""

from egvec.toolchain.backends import Backend, measure, require, versions
from egvec.toolchain.records import Measurement, Subject

__all__ = ["Backend", "Measurement", "Subject", "measure", "require", "versions"]
