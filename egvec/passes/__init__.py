"""The passes that change a kernel. Each is written once, and serves every language."""
