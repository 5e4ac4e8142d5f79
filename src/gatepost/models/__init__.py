"""One adapter per backend: messages in, a reply out."""

from gatepost.models.base import (
    Decoding,
    Message,
    Model,
    ModelDownError,
    ModelSetupError,
    ModelTimeoutError,
    Reply,
    Request,
)
from gatepost.models.pool import ModelPool
from gatepost.models.spec import ModelSpec, default_model, parse_model

__all__ = [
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
    "default_model",
    "parse_model",
]
