"""Prints the seconds that one subject takes for many validated model calls."""

import asyncio
import json
import sys
import time
from pathlib import Path

WORKFLOW = """
workflow: calls
steps:
  - id: count
    for_each: range(inputs.calls)
    prompt: Count to {{ item }}.
    schema: {type: object, properties: {n: {type: integer}}, required: [n]}
"""


def gatepost(url, at_once):
    import gatepost

    Path("workflow.yml").write_text(WORKFLOW)
    options = {"model": "openai:slow", "base_url": url, "concurrency": at_once}

    async def call(count):
        record = await gatepost.arun("workflow.yml", {"calls": count}, **options)
        return [answer["n"] for answer in record.output]

    return call


def instructor(url, at_once):
    """It keeps no journal, so it does less than Gatepost."""
    import instructor
    from openai import AsyncOpenAI
    from pydantic import BaseModel

    class Count(BaseModel):
        n: int

    openai = AsyncOpenAI(base_url=url, api_key="none")
    client = instructor.from_openai(openai, mode=instructor.Mode.JSON_SCHEMA)
    turns = asyncio.Semaphore(at_once)

    async def one(number):
        messages = [{"role": "user", "content": f"Count to {number}."}]
        async with turns:
            return (await client.create(model="slow", messages=messages, response_model=Count)).n

    return lambda count: asyncio.gather(*map(one, range(count)))


def http(url, at_once):
    """The floor: Gatepost's HTTP client, with no gate and no journal."""
    import httpx2

    clients = asyncio.Queue()
    for _ in range(at_once):
        clients.put_nowait(httpx2.AsyncClient(base_url=url))

    async def one(number):
        client = await clients.get()
        messages = [{"role": "user", "content": f"Count to {number}."}]
        reply = await client.post("chat/completions", json={"model": "slow", "messages": messages})
        clients.put_nowait(client)
        return json.loads(reply.json()["choices"][0]["message"]["content"])["n"]

    return lambda count: asyncio.gather(*map(one, range(count)))


async def main(subject, url, count, at_once):
    call = globals()[subject](url, int(at_once))
    await call(1)  # Start-up aside.
    start = time.perf_counter()
    answers = await call(int(count))
    print(time.perf_counter() - start)
    assert answers == [1] * int(count)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
