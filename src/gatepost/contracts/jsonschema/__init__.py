"""JSON Schema: loading, validating, and the translation into a `Shape`."""
