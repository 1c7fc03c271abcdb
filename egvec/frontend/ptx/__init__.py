"""Whole files of PTX: a reader and an editor. What an instruction means is in `dialects/ptx/`."""
