"""Finds the loops of a CPU's function that may gain as vector loops, and says what a trip of each has to compute."""
