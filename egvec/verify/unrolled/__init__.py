"""Compares two functions for a CPU whose loops have nothing in common, as with plain code and intrinsics."""

from egvec.verify.unrolled.lengths import verify_unrolled

__all__ = ["verify_unrolled"]
