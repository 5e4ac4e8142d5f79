"""Tools of this process as an MCP server, for an agent that it starts."""

import asyncio
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from gatepost.data.json import dumps, loads
from gatepost.data.limits import REPLY_BYTES
from gatepost.data.text import to_utf8
from gatepost.models import ToolCall, ToolDescription

# The agent starts this. A socket in a private folder needs neither a port nor a password.
_RELAY = """
import os, socket, sys, threading
wire = socket.socket(socket.AF_UNIX)
wire.connect(sys.argv[1])
def send():
    for line in sys.stdin.buffer:
        wire.sendall(line)
    os._exit(0)
threading.Thread(target=send, daemon=True).start()
for line in wire.makefile("rb"):
    sys.stdout.buffer.write(line)
    sys.stdout.flush()
os._exit(0)
"""


@asynccontextmanager
async def serving(
    tools: Sequence[ToolDescription], call: Callable[[ToolCall], Awaitable[str]]
) -> AsyncIterator[tuple[str, ...]]:
    """Gives the command that the agent is to run as its server."""
    server, clients = _server(tools, call), set[asyncio.Task[None]]()

    async def talk(wire: Any) -> None:
        try:
            async with stdio_server(wire, wire) as (requests, replies):
                await server.run(requests, replies, server.create_initialization_options())
        finally:
            wire.close()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        clients.add(asyncio.create_task(talk(_Wire(reader, writer))))

    with TemporaryDirectory(prefix="gatepost-") as folder:
        socket = str(Path(folder, "socket"))
        listener = await asyncio.start_unix_server(accept, socket, limit=REPLY_BYTES.value)
        try:
            yield sys.executable, "-I", "-S", "-c", _RELAY, socket
        finally:
            listener.close()
            for client in clients:
                client.cancel()
            await asyncio.gather(*clients, return_exceptions=True)


def _server(
    tools: Sequence[ToolDescription], call: Callable[[ToolCall], Awaitable[str]]
) -> Server[Any]:
    offered = [
        types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema=loads(dumps(tool.parameters)),
        )
        for tool in tools
    ]

    async def offer(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=offered)

    async def make(_: object, asked: types.CallToolRequestParams) -> types.CallToolResult:
        text = await call(ToolCall("", asked.name, dumps(asked.arguments or {})))
        return types.CallToolResult(content=[types.TextContent(text=text)])

    return Server("gatepost", on_list_tools=offer, on_call_tool=make)


class _Wire:
    """A connection as the text file that `stdio_server` reads and writes."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self.flush = writer.drain
        self.close = writer.close

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self._reader:
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(to_utf8(text))
