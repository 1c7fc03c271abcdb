"""From ops to terms."""
