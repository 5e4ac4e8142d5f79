"""OpenAPI operations as tools whose arguments pass the gate."""

from typing import TYPE_CHECKING

from gatepost.system.lazy import lazy_exports
from gatepost.tools.auth import Auth, AuthType
from gatepost.tools.operations import (
    LONGEST_NAME,
    choose,
    plain_name,
    read_operations,
    require_known,
)
from gatepost.tools.service import Service, Tool, base_url_of, make_tool
from gatepost.tools.spec import Spec
from gatepost.tools.toolbox import Toolbox

if TYPE_CHECKING:
    from gatepost.tools.mcp_server import serving
    from gatepost.tools.tool_file import tool_file_text
else:
    __getattr__ = lazy_exports(
        __name__, {"mcp_server": ["serving"], "tool_file": ["tool_file_text"]}
    )

__all__ = [
    "LONGEST_NAME",
    "Auth",
    "AuthType",
    "Service",
    "Spec",
    "Tool",
    "Toolbox",
    "base_url_of",
    "choose",
    "make_tool",
    "plain_name",
    "read_operations",
    "require_known",
    "serving",
    "tool_file_text",
]
