"""Runs two functions on this CPU, checks that they give the same bits, and times them."""
