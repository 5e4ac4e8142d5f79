"""OpenAPI operations as tools whose arguments pass the gate."""

from gatepost.tools.auth import Auth, AuthType
from gatepost.tools.operations import Operation, choose, read_operations, require_known
from gatepost.tools.service import Service, Tool, base_url_of, make_tool
from gatepost.tools.spec import Spec
from gatepost.tools.toolbox import Toolbox, ToolResult

__all__ = [
    "Auth",
    "AuthType",
    "Operation",
    "Service",
    "Spec",
    "Tool",
    "ToolResult",
    "Toolbox",
    "base_url_of",
    "choose",
    "make_tool",
    "read_operations",
    "require_known",
]
