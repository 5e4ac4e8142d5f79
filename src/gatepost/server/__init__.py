"""The HTTP API, the run viewer and the validating proxy. They only translate."""

from gatepost.server.app import serve

__all__ = ["serve"]
