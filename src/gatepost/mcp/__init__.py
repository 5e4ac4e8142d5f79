"""Workflows, the gate and the journal as MCP tools. It only translates."""

from gatepost.mcp.server import serve

__all__ = ["serve"]
