"""Calls to one server, from several runs of one event loop."""

import asyncio
import socket
import threading
from contextlib import aclosing
from pathlib import Path

import psutil
from support.model_server import ModelServer, failure
from support.models import asking

from gatepost.models import ModelPool, Request, parse_model


async def call(server, prompt="Hello", timeout=None, **settings):
    """With a pool of its own, as each run has."""
    async with aclosing(ModelPool(server.url)) as pool:
        model = pool.get(parse_model({"name": "openai:m", **settings}, Path.cwd()))
        return (await model.complete(Request(messages=asking(prompt), timeout=timeout))).text


def side_by_side(server, count, **settings):
    async def calls():
        return await asyncio.gather(*(call(server, **settings) for _ in range(count)))

    return asyncio.run(calls())


def in_batches(size):
    batch = threading.Barrier(size, timeout=30)
    return lambda request: f"place {batch.wait()}"


def test_a_hundred_calls_run_at_once():
    with ModelServer(in_batches(100)) as server:
        assert len(set(side_by_side(server, 100))) == 100


def test_runs_share_the_limit_and_the_connections():
    with ModelServer(in_batches(3), keep_alive=True) as server:
        side_by_side(server, 12, concurrency=3)
    assert len({request.port for request in server.requests}) == 3


def test_a_silent_connection_is_kept_alive():
    def inspect(request):
        [ours] = (c for c in psutil.Process().net_connections() if c.laddr.port == request.port)
        with socket.fromfd(ours.fd, ours.family, ours.type) as connection:
            return str(bool(connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)))

    with ModelServer(inspect) as server:
        assert side_by_side(server, 1) == ["True"]


def test_a_rate_limit_holds_every_call_without_running_down_its_clock(monkeypatch):
    async def scene(server):
        limited, over = asyncio.Event(), asyncio.Event()

        async def wait(seconds):
            limited.set()
            await over.wait()

        monkeypatch.setattr("gatepost.models.transport.sleep", wait)
        first = asyncio.create_task(call(server))
        await limited.wait()
        second = asyncio.create_task(call(server, timeout=1))
        done, _ = await asyncio.wait([second], timeout=1.1)
        assert (done, len(server.requests)) == (set(), 1)
        over.set()
        assert await asyncio.gather(first, second) == ["ok", "ok"]

    with ModelServer(failure(429), "ok") as server:
        asyncio.run(scene(server))


def test_a_server_that_lets_others_through_is_busy_and_not_down(monkeypatch):
    async def scene(server):
        others = []

        async def let_another_in(seconds):
            others.append(asyncio.create_task(call(server, "other")))
            await asyncio.sleep(0)

        monkeypatch.setattr("gatepost.models.transport.sleep", let_another_in)
        assert await call(server, concurrency=1) == "ok"
        await asyncio.gather(*others)

    with ModelServer(*[failure(429), "other"] * 8, "ok") as server:
        asyncio.run(scene(server))
