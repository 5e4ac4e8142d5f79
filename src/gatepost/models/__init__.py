"""One adapter per backend: messages in, a reply out."""

from typing import TYPE_CHECKING

from gatepost.models.agents.grants import tool_names
from gatepost.models.backends import BACKENDS
from gatepost.models.base import (
    ConstraintRefusedError,
    Decoding,
    Message,
    Model,
    ModelDownError,
    ModelSetupError,
    ModelTimeoutError,
    Reply,
    Request,
    ToolCall,
    ToolDescription,
    Workplace,
)
from gatepost.models.keys import MASK, is_placeholder, read_key
from gatepost.models.pool import ModelPool
from gatepost.models.schema_rules import SchemaRules
from gatepost.models.spec import ModelSpec, default_model, parse_model
from gatepost.models.waiting import Wait, on_wait
from gatepost.system.lazy import lazy_exports

if TYPE_CHECKING:
    from gatepost.models.chat import CALL_EXTRAS, SIGNED_FIELDS
else:
    __getattr__ = lazy_exports(__name__, {"chat": ["CALL_EXTRAS", "SIGNED_FIELDS"]})

__all__ = [
    "BACKENDS",
    "CALL_EXTRAS",
    "MASK",
    "SIGNED_FIELDS",
    "ConstraintRefusedError",
    "Decoding",
    "Message",
    "Model",
    "ModelDownError",
    "ModelPool",
    "ModelSetupError",
    "ModelSpec",
    "ModelTimeoutError",
    "Reply",
    "Request",
    "SchemaRules",
    "ToolCall",
    "ToolDescription",
    "Wait",
    "Workplace",
    "default_model",
    "is_placeholder",
    "on_wait",
    "parse_model",
    "read_key",
    "tool_names",
]
