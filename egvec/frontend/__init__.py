"""The languages. Each has a reader, which makes a `Kernel` of a function, and an editor, which writes it back."""
