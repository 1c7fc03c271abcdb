"""The tactics that work on one lane of an integer expression, so that its spelling does not matter."""
