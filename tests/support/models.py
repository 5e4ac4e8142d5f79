"""Calling one model, without the repair loop."""

import asyncio
from contextlib import aclosing
from pathlib import Path

from gatepost.models import Message, ModelPool, Request, parse_model


def asking(prompt):
    return (Message("user", prompt),)


def complete(model, base_url=None, prompt="Hello", **request):
    async def call():
        async with aclosing(ModelPool(base_url)) as pool:
            chosen = pool.get(parse_model(model, Path.cwd()))
            return await chosen.complete(Request(**{"messages": asking(prompt), **request}))

    return asyncio.run(call())
