"""A workflow as a Mermaid flowchart."""

from collections.abc import Iterator

from gatepost.workflows.compiled import Human, Prompt, Step, Uses, Workflow


def flowchart(workflow: Workflow) -> str:
    return "\n".join(["flowchart TD", *(f"  {line}" for line in _lines(workflow, "s"))])


def _lines(workflow: Workflow, prefix: str) -> Iterator[str]:
    # Numbered, since a step may be called `end`, which Mermaid keeps for itself.
    node = {step_id: f"{prefix}{number}" for number, step_id in enumerate(workflow.steps)}
    for step in workflow.steps.values():
        name, label = node[step.id], _label(step)
        if isinstance(step.action, Uses):
            yield f"subgraph {name} [{label}]"
            yield from (f"  {line}" for line in _lines(step.action.workflow, f"{name}_"))
            yield "end"
        elif isinstance(step.action, Prompt):
            yield f"{name}([{label}])"
        else:
            yield f"{name}{{{{{label}}}}}" if isinstance(step.action, Human) else f"{name}[{label}]"
    for step in workflow.steps.values():
        arrow = "-.->" if step.join else "-->"
        yield from (f"{node[other]} {arrow} {node[step.id]}" for other in step.after)


def _label(step: Step) -> str:
    rules = {"for each": step.for_each, "when": step.when, "until": step.until}
    lines = [
        f"{step.id}: {step.kind}",
        *(f"{k} {rule.source}" for k, rule in rules.items() if rule),
    ]
    return '"' + "<br>".join(map(_escaped, lines)) + '"'


def _escaped(text: str) -> str:
    return "".join(c if c.isalnum() or c in " _-.:" else f"#{ord(c)};" for c in text.strip())
