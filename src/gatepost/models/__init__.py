"""One adapter per backend: messages in, a reply out."""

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
from gatepost.models.pool import ModelPool
from gatepost.models.schema_rules import SchemaRules
from gatepost.models.spec import ModelSpec, default_model, parse_model
from gatepost.models.waiting import Wait, on_wait

__all__ = [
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
    "on_wait",
    "parse_model",
]
