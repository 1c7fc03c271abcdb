"""Symbolic execution of one function, with a meaning for memory, tensors, masks and regions.

`executor` runs the ops. Each module that is imported here defines some of them, and so adds them to its table.
"""

from egvec.verify.symbolic import accesses, regions, tensors, views  # noqa: F401
