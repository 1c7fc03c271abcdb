"""Packs like lanes into a CPU's vector registers. This is superword-level parallelism, chosen from the results down."""
