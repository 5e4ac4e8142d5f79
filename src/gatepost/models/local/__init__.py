"""`local:` is a model embedded with mistralrs: no key and no server."""

from gatepost.models.local.model import create

__all__ = ["create"]
