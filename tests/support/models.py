"""Calling one model, without the repair loop."""

import asyncio
from contextlib import aclosing
from pathlib import Path

from pydantic import TypeAdapter

from gatepost.models import Message, ModelPool, Request, parse_model


def asking(prompt):
    return (Message("user", prompt),)


def complete(model, base_url=None, prompt="Hello", **request):
    async def call():
        async with aclosing(ModelPool(base_url)) as pool:
            chosen = pool.get(parse_model(model, Path.cwd()))
            return await chosen.complete(Request(**{"messages": asking(prompt), **request}))

    return asyncio.run(call())


def assert_fits(kind, *bodies):
    """That each body is of a vendor SDK's type, whose validation drops the keys it lacks."""
    adapter = TypeAdapter(kind)
    assert [_unfolded(adapter.validate_python(body)) for body in bodies] == list(bodies)


def _unfolded(value):
    """Pydantic checks an `Iterable` only as it is read."""
    if isinstance(value, dict):
        return {key: _unfolded(each) for key, each in value.items()}
    is_list = hasattr(value, "__iter__") and not isinstance(value, str)
    return [_unfolded(each) for each in value] if is_list else value
