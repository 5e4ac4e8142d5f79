"""Performing each kind of step."""
