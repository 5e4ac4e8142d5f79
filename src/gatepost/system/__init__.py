"""Processes, threads and optional extras."""
