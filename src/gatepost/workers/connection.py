"""Reaching Temporal, and waiting for it while it is away."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable
from functools import cache
from typing import TypeVar

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from gatepost._errors import UsageError

T = TypeVar("T")

_CONNECT_SECONDS = 10
_PASSING = (
    RPCStatusCode.ABORTED,
    RPCStatusCode.CANCELLED,
    RPCStatusCode.DEADLINE_EXCEEDED,
    RPCStatusCode.INTERNAL,
    RPCStatusCode.RESOURCE_EXHAUSTED,
    RPCStatusCode.UNAVAILABLE,
    RPCStatusCode.UNKNOWN,
)


async def connect(address: str) -> Client:
    """Temporal's own variables give the namespace, TLS and an API key. Raises `UsageError`."""
    if "://" in address:
        raise UsageError("--temporal takes HOST:PORT, not a URL; for TLS, set TEMPORAL_TLS=true")
    try:
        settings = ClientConfig.load_client_connect_config(disable_file=True)
        settings["target_host"] = address
        async with asyncio.timeout(_CONNECT_SECONDS):
            client = await Client.connect(**settings, runtime=_runtime())
            request = DescribeNamespaceRequest(namespace=client.namespace)
            await client.workflow_service.describe_namespace(request, retry=True)
    except (RuntimeError, ValueError, TimeoutError, RPCError) as error:
        raise UsageError(f"Temporal at {address} cannot be used: {_explained(error)}") from None
    return client


def _explained(error: Exception) -> str:
    if isinstance(error, RPCError) and error.status == RPCStatusCode.NOT_FOUND:
        return f"{error.message.rstrip('.')}; create it, or correct TEMPORAL_NAMESPACE"
    return f"{cause_of(error)}; start it, or correct --temporal"


def cause_of(error: BaseException) -> str:
    """The SDK prints its whole chain of errors, of which the last message is the cause."""
    causes = re.findall(r'(?:message|error): "([^"]+)"', f"{error} {error.__cause__}")
    return causes[-1] if causes else str(error) or "it does not answer"


@cache
def _runtime() -> Runtime:
    """The SDK's default prints every retry to standard output, which is for the run's result."""
    errors = LoggingConfig("ERROR", forwarding=LogForwardingConfig(logging.getLogger("temporalio")))
    return Runtime(telemetry=TelemetryConfig(logging=errors))


async def patiently(call: Callable[[], Awaitable[T]]) -> T:
    """The SDK gives up after ten seconds, and a restart may take longer."""
    while True:
        try:
            return await call()
        except RPCError as error:
            if error.status not in _PASSING:
                raise
        await asyncio.sleep(0.5)
