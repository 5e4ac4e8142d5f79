"""Every word that Gatepost itself says to a model."""

from collections.abc import Sequence

from gatepost.contracts import Contract, Violation
from gatepost.models import Message

_LISTED_VIOLATIONS = 25
_AGAIN = "Reply again with the whole corrected answer, and nothing else."


def opening(prompt: str, system: str | None, contract: Contract | None) -> tuple[Message, ...]:
    if contract is not None:
        # The form comes first: a small model that reads it last copies its placeholders.
        form = f"Reply with only one {contract.language.upper()} document, in this form:"
        prompt = f"{form}\n{contract.outline()}\n\n{prompt}"
    task = Message("user", prompt)
    return (Message("system", system), task) if system else (task,)


def correction(
    task: tuple[Message, ...], reply: str, violations: Sequence[Violation]
) -> tuple[Message, ...]:
    """The task, the reply that failed, and what is wrong with it."""
    feedback = f"That reply was rejected:\n{_bullets(violations)}\n\n{_AGAIN}"
    return (*task, Message("assistant", reply), Message("user", feedback))


def fresh_start(task: tuple[Message, ...], violations: Sequence[Violation]) -> tuple[Message, ...]:
    """The task and the faults to avoid, with no failed reply to copy from."""
    warning = f"An earlier reply was rejected. Avoid its faults:\n{_bullets(violations)}"
    return (*task[:-1], Message("user", f"{task[-1].content}\n\n{warning}"))


def list_violations(violations: Sequence[Violation]) -> list[str]:
    lines = [str(violation) for violation in violations[:_LISTED_VIOLATIONS]]
    unlisted = len(violations) - len(lines)
    return [*lines, f"and {unlisted:,} more"] if unlisted else lines


def _bullets(violations: Sequence[Violation]) -> str:
    return "\n".join(f"- {line}" for line in list_violations(violations))
