"""PTX: its syntax, and what its arithmetic means as terms. Nothing here knows where the text comes from."""
