"""Asking for less than a schema allows: `only` and `fixed`."""
