"""Writing and running Ripline pipelines."""

import json
from itertools import pairwise
from pathlib import Path

import gatepost
from gatepost.workflows import check_workflow, load_unchecked


def node(id, type, **keys):
    return {"id": id, "type": type, **keys}


def data(id, value=None, **keys):
    return node(id, "data", value=value, **keys)


def js(id, expression, **keys):
    return node(id, "transform", expression=expression, **keys)


def sh(id, command, **keys):
    return node(id, "shell", command=command, **keys)


def agent(id, prompt="Go.", **keys):
    return node(id, "agent", prompt=prompt, **keys)


def edge(start, end, port=None, **keys):
    return {"from": {"node": start} | ({"port": port} if port else {}), "to": {"node": end}, **keys}


def write(*nodes, id="p", **keys):
    """Unless edges are given, the nodes form a chain."""
    chain = [edge(a["id"], b["id"]) for a, b in pairwise(nodes)]
    pipeline = {"id": id, "entry": [nodes[0]["id"]], "nodes": nodes, "edges": chain} | keys
    path = Path(f"{id}.json")
    path.write_text(json.dumps(pipeline, indent="\t"))
    return path


def run(*nodes, inputs=None, model=None, **keys):
    return gatepost.run(write(*nodes, **keys), inputs, model=model)


def values(*nodes, **keys):
    """The artifact of each node that ran, in the order of the run."""
    record = run(*nodes, **keys)
    assert record.status == "succeeded", record.error
    return {id: step.value for id, step in record.steps.items() if step.status == "succeeded"}


def warnings(*nodes, **keys):
    findings = check_workflow(load_unchecked(write(*nodes, **keys))).findings
    assert all(finding.severity == "warning" for finding in findings)
    return "\n".join(finding.message for finding in findings)


def needing(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}
