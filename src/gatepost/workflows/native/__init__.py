"""Gatepost's own file format."""
