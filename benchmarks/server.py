"""Many runs at once through the API, and the latency that the proxy adds.

python benchmarks/server.py
"""

import asyncio
import os
import sys
import time
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import httpx2
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.model_server import ModelServer, _Handler
from support.project import Project
from support.server import Server

RUNS = 200
CALLS = 300
COUNT = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
PLAIN = {"model": "m", "messages": [{"role": "user", "content": "Count them."}]}
# Each run waits in its second step until all have reached it, so all are in flight at once.
WORKFLOW = f"""
    model: scripted:replies.yml
    steps:
      - {{id: first, prompt: Count them., schema: {COUNT}}}
      - {{id: second, predecessor: first, python: "meeting:wait_for_all"}}
      - id: third
        predecessor: [first, second]
        value: {{n: "{{{{ first.n + second }}}}"}}
        schema: {COUNT}
"""
MEETING = f"""
    from threading import Barrier

    everyone = Barrier({RUNS}, timeout=60)

    def wait_for_all(given):
        everyone.wait()
        return given["inputs"]["n"]
"""


async def is_right(client, number):
    started = await client.post("/api/workflows/test/runs", json={"inputs": {"n": number}})
    run = f"/api/runs/{started.json()['run_id']}"
    await client.get(f"{run}/events")  # It ends with the run.
    return (await client.get(run)).json()["output"] == {"n": number + 1}


async def lost_runs(url):
    limits = httpx2.Limits(max_connections=RUNS, max_keepalive_connections=0)
    async with httpx2.AsyncClient(base_url=url, limits=limits, timeout=120) as client:
        start = time.perf_counter()
        right = sum(await asyncio.gather(*(is_right(client, n) for n in range(RUNS))))
    seconds = time.perf_counter() - start
    print(f"{RUNS} concurrent runs: {right} right, {RUNS - right} lost, in {seconds:.1f} s")
    return RUNS - right


def latency(model, proxy):
    wanted = {"type": "json_schema", "json_schema": {"name": "count", "schema": COUNT}}
    gated = PLAIN | {"response_format": wanted}
    ways = {"direct": (model, gated), "with a contract": (proxy, gated), "without": (proxy, PLAIN)}
    times = {name: [] for name in ways}
    with httpx2.Client() as client:
        # In turns, so that the machine's load falls on all alike.
        for _ in range(CALLS):
            for name, (url, body) in ways.items():
                start = time.perf_counter()
                client.post(f"{url}/chat/completions", json=body).raise_for_status()
                times[name].append(1000 * (time.perf_counter() - start))
    direct = median(times["direct"])
    for name, each in times.items():
        middle, slow = median(each), quantiles(each, n=20)[-1]
        added = f"{middle - direct:+.2f} ms, {middle / direct:.1f}x"
        print(f"{name}: median {middle:.2f} ms ({added}), 95th percentile {slow:.2f} ms")


def main():
    # Keep connections open, as real model servers do.
    _Handler.protocol_version, _Handler.disable_nagle_algorithm = "HTTP/1.1", True
    with TemporaryDirectory() as folder, ModelServer('{"n": 1}') as model:
        project = Project(Path(folder))
        project.workflow(WORKFLOW)
        project.write("meeting.py", MEETING)
        project.replies(first=['{"n": "one"}', '{"n": 1}'])
        with Server(folder) as server:
            lost = asyncio.run(lost_runs(server.url))
        with Server(folder, "--model", "openai:m", "--base-url", model.url) as server:
            process = psutil.Process(server.pid)
            server.post("/v1/chat/completions", json=PLAIN)  # The first call imports the backend.
            before = sum(process.cpu_times()[:2])
            latency(model.url, f"{server.url}/v1")
            spent = 1000 * (sum(process.cpu_times()[:2]) - before) / (2 * CALLS)
    print(f"the proxy's CPU time: {spent:.2f} ms a call")
    print(f"load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    return lost


if __name__ == "__main__":
    sys.exit(1 if main() else 0)
