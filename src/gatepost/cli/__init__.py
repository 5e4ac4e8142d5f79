"""The command line. Each command imports what it needs, so that none pays for the others."""

from gatepost.cli.app import main

__all__ = ["main"]
