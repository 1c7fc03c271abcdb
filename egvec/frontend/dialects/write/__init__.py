"""From terms to ops."""
