"""Random workflows with failing steps, stopped at random and resumed, hold the design's promises.

Every task notes each of its runs, and what it saw, in a diary that Gatepost knows nothing about.
"""

import asyncio
import json
import random
from collections import Counter
from contextlib import suppress

import pytest
from support.model_server import ModelServer, failure

import gatepost

GOOD = {"type": "integer", "minimum": 0}
STEPS = """
import json, random

def work(seen):
    with open("seen", "a") as diary:
        print(json.dumps(seen), file=diary)
        luck = random.Random(diary.tell()).random()
    if luck < 0.08:
        raise RuntimeError("bad luck")
    return -1 if luck < 0.16 else round(luck * 9)
"""
RETRIES, MOST_ROUNDS = 1, 3


def random_step(dice, earlier, depth, project, name):
    step = {
        "id": f"s{len(earlier)}",
        "predecessor": dice.sample(earlier, dice.randint(0, len(earlier))),
    }
    kind = dice.choice(["python", "python", "prompt", "uses"][: 4 if depth < 2 else 3])
    if kind == "uses":
        step["uses"] = random_workflow(dice, depth + 1, project, f"{name}-{step['id']}")
    else:
        step |= {"python": "steps:work"} if kind == "python" else {"prompt": "Any number"}
        step |= {"schema": GOOD, "attempts": dice.randint(1, 2)}
    options = [
        {"for_each": f"range({dice.randint(0, 3)})"},
        {"until": "output is not number or output > 2", "max_iterations": MOST_ROUNDS},
        {"when": dice.choice([True, True, False])},
        {"join": True},
        {"on_error": "continue"},
    ]
    return step | {k: v for option in options if dice.random() < 0.35 for k, v in option.items()}


def random_workflow(dice, depth, project, name):
    steps = []
    for _ in range(dice.randint(1, 4 - depth) + (depth == 0)):
        steps.append(random_step(dice, [step["id"] for step in steps], depth, project, name))
    project.write(
        f"{name}.yml", json.dumps({"workflow": name, "max_retries": RETRIES, "steps": steps})
    )
    return f"{name}.yml"


async def stop_early(run, turns):
    task = asyncio.ensure_future(run)
    for _ in range(turns):
        await asyncio.sleep(0)
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task


def numbers(value):
    if isinstance(value, dict):
        value = [part for key, part in value.items() if key != "errors"]
    return [n for part in value for n in numbers(part)] if isinstance(value, list) else [value]


def journal_now(project):
    """The finished tasks, and how many tries each task has had."""
    finished = project.sql("SELECT path, value, finished FROM results")
    return set(finished), Counter(path for (path,) in project.sql("SELECT path FROM tries"))


BEFORE_A_RELEASE = [pytest.mark.slow, pytest.mark.exhaustive]
SEEDS = [*range(12), *(pytest.param(seed, marks=BEFORE_A_RELEASE) for seed in range(12, 30))]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_workflow_holds_the_promises(project, seed):
    dice = random.Random(seed)
    project.write("steps.py", STEPS)
    path = random_workflow(dice, 0, project, "top")
    replies = [*map(str, range(9)), "-1", "no idea", failure(400)]
    model_dice = random.Random(seed)
    with ModelServer(lambda _: model_dice.choice(replies)) as server:
        start = gatepost.arun(path, model="openai:x", base_url=server.url, concurrency=3)
        asyncio.run(stop_early(start, dice.randint(1, 60)))
        for _ in range(4):
            finished, tries = journal_now(project)
            asyncio.run(stop_early(gatepost.aresume("last"), dice.randint(1, 200)))
            _, tries_before_resume = journal_now(project)
            record = gatepost.resume("last")
            now_finished, now_tries = journal_now(project)

            # 4: a finished task stays as it is, and gets no further try.
            assert finished <= now_finished
            assert all(now_tries[task] == tries[task] for task, _, _ in finished)
            # 5: the tries of a task are bounded.
            assert all(n <= 2 * (1 + RETRIES) for n in (now_tries - tries_before_resume).values())
            assert record.status in ("succeeded", "failed")

    # 1: nothing that failed its contract was stored or handed on.
    stored = [json.loads(value) for _, value, _ in now_finished]
    seen = [json.loads(line) for line in project.lines("seen")]
    assert all(n is None or (isinstance(n, int) and n >= 0) for n in numbers([stored, seen]))
    # 5: rounds are bounded, and every call is on record with its prompt and what came of it.
    assert project.sql("SELECT * FROM results WHERE round > ?", MOST_ROUNDS) == []
    calls = project.sql("SELECT messages, outcome, reply, input_tokens FROM calls")
    assert len(server.requests) <= len(calls) == record.usage.calls
    for messages, outcome, reply, tokens in calls:
        assert "Any number" in messages
        assert outcome == "error" or (tokens == 11 and (outcome == "accepted") == reply.isdecimal())
