"""Whether a workflow's model steps are getting better."""

import re
from collections import Counter, defaultdict

from typing_extensions import TypedDict

from gatepost.data.json import loads_exact
from gatepost.journal import Journal, Search
from gatepost.reports.diff import differences

_PERIODS = (60, 600, 3600, 6 * 3600, 86_400, 7 * 86_400, 28 * 86_400, 364 * 86_400)
_MOST_PERIODS = 60
_COMPARED_REVIEWS = 2000
_LISTED_FIELDS = 20


class Point(TypedDict):
    """The model tasks that began in the period from `start`, and how many of them were what."""

    start: int
    tasks: int
    at_once: int
    doubted: int
    corrected: int
    reviewed: int
    tokens: int
    usd: float | None


class StepTrend(TypedDict):
    """`fields` has how often each was corrected, the worst first."""

    step: str
    points: list[Point]
    fields: list[tuple[str, int]]


class Trends(TypedDict):
    """Those of one of the `workflows`, in periods of `seconds`."""

    workflows: list[str]
    workflow: str | None
    seconds: int
    steps: list[StepTrend]


def trends_of(journal: Journal, workflow: str | None, utc_offset: int) -> Trends:
    """By default, of the workflow that last asked a model. Days begin at the reader's midnight."""
    search = Search(journal)
    spans = {name: span for name, *span in search.spans()}
    if (workflow := workflow or next(iter(spans), None)) not in spans or not workflow:
        return Trends(workflows=sorted(spans), workflow=workflow, seconds=_PERIODS[0], steps=[])
    first, last = spans[workflow]
    seconds = next((s for s in _PERIODS if (last - first) / s < _MOST_PERIODS), _PERIODS[-1])
    start = first - (first + utc_offset) % min(seconds, 86_400)
    reviews = search.reviewed(workflow)
    verdicts = Counter(
        (step, (at - start) // seconds, verdict) for step, at, verdict, *_ in reviews
    )
    points: dict[str, list[Point]] = defaultdict(list)
    for step, number, tasks, at_once, doubted, tokens, usd in search.periods(
        workflow, start, seconds
    ):
        corrected = verdicts[step, number, "corrected"]
        points[step].append(
            Point(
                start=start + number * seconds,
                tasks=tasks,
                at_once=int(at_once),
                doubted=int(doubted),
                corrected=corrected,
                reviewed=corrected + verdicts[step, number, "confirmed"],
                tokens=int(tokens),
                usd=usd,
            )
        )
    fields: dict[str, Counter[str]] = defaultdict(Counter)
    corrections = [each for each in reviews if each[2] == "corrected" and each[3] is not None]
    for step, _, _, draft, value in corrections[:_COMPARED_REVIEWS]:
        changed = differences(loads_exact(draft or ""), loads_exact(value))
        fields[step].update({re.sub(r"\[\d+\]", "[]", each["path"]) for each in changed})
    steps = [
        StepTrend(step=step, points=own, fields=fields[step].most_common(_LISTED_FIELDS))
        for step, own in points.items()
    ]
    return Trends(workflows=sorted(spans), workflow=workflow, seconds=seconds, steps=steps)
