"""What the server's own tools have in common."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from mcp.server.session import ServerSession
from pydantic import BaseModel, ConfigDict, Field

from gatepost.mcp.served import Served

Data = Mapping[str, Any]


class Tool(BaseModel):
    """A subclass's fields are the tool's arguments, and its docstring the description."""

    model_config = ConfigDict(extra="forbid", strict=True)

    @abstractmethod
    async def call(self, served: Served, session: ServerSession) -> Data: ...


class RunTool(Tool):
    run_id: str = Field(description="A run's id, a unique prefix, or `last`.")
