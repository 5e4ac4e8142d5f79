"""Schematron: the business rules that a standard ships beside its XSD."""
