from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"
CASES = {
    "plan": (
        "goal=Hold a street party",
        "# Hold a street party\n- Book a hall (2 h)\n- Send invitations (3 h)\nTotal: 5 h\n",
    ),
    "synthesis": (
        "question=Should a small blog move from PostgreSQL to SQLite?",
        {"reason": "It is cheaper and faster.", "answer": "yes"},
    ),
    "refute": (
        "code=def mean(xs):\n    return sum(xs) / len(xs)",
        "sum(xs) / len(xs): It divides by zero on an empty list.",
    ),
    "review": (
        "brief=Write one sentence to say that the pool is closed on Monday.",
        "The pool is closed on Monday.",
    ),
    "tournament": ("product=green tea", "Take a quiet minute."),
}


def run_to_the_end(project, name, *options):
    ran = project.cli("run", EXAMPLES / name, "-i", CASES[name][0], "--json", *options)
    if name == "plan":
        assert (ran.status, ran.json["steps"]["publish"]["status"]) == (3, "pending")
        ran = project.cli("answer", "last", "approval", "--approve", "--json")
    assert ran.status == 0, ran.err
    return ran.json


@pytest.mark.parametrize("name", CASES)
def test_an_example_runs_on_its_canned_replies(project, name):
    model = f"scripted:{EXAMPLES / name / 'replies.yml'}"
    assert run_to_the_end(project, name, "--model", model)["output"] == CASES[name][1]


@pytest.mark.parametrize("name", [*CASES, "knowledge"])
def test_an_example_passes_the_strict_check(project, name):
    ran = project.cli("check", EXAMPLES / name, "--strict")
    assert (ran.status, ran.err) == (0, "")
