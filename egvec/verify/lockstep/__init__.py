"""Proves that one function refines another: walks the two in step, and proves what flows into each pair of ops."""
