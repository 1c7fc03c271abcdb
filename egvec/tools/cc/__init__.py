"""egvec as a compiler's launcher: it runs the compiler's own steps, with its work after the device's optimizer."""
