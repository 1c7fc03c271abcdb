"""Proofs about a trip of a CPU's loop, whose thousands of ops are a few lanes over and over."""

from egvec.verify.by_lanes.proof import refines_by_lanes

__all__ = ["refines_by_lanes"]
