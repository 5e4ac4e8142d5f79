"""The functions of the benchmarks' workflows, which do next to nothing."""

from pathlib import Path


def add_one(seen):
    return {"n": seen["previous"]["n"] + 1 if seen["previous"] else 1}


def same(seen):
    if seen["item"] == seen["inputs"]["items"] - 1 and not Path("resumed").exists():
        raise RuntimeError("the last item fails, so that there is something to resume")
    return {"n": seen["item"]}
