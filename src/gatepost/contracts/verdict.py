"""What the gate says about a reply."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Violation:
    """One fault. `str()` gives the line that a person or a model is shown."""

    path: str
    """`concepts/concept[2]/kind` in XML, `concepts[1].kind` in JSON; empty for the whole reply."""
    rule: str
    """What was broken, such as `enum`, `required` or `syntax`."""
    message: str
    """What was found and what is allowed."""
    line: int | None = None
    """Counted from 1 in the reply as it was given, as is `column`."""
    column: int | None = None

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


@dataclass(frozen=True)
class Verdict:
    """A rejected reply has violations, and neither `value` nor `text`."""

    value: Any = None
    """The document as plain data, or as an instance if the contract is a Pydantic model."""
    text: str | None = None
    """The document alone, as well-formed XML or strict JSON."""
    violations: list[Violation] = field(default_factory=list)
    fixes: list[str] = field(default_factory=list)
    """What was tidied or passed over."""

    @property
    def ok(self) -> bool:
        return not self.violations

    def __bool__(self) -> bool:
        return self.ok


def verdict_data(verdict: Verdict) -> dict[str, Any]:
    """The verdict as the command line and the servers give it."""
    return {
        "ok": verdict.ok,
        "value": verdict.value,
        "text": verdict.text,
        "violations": [vars(violation) for violation in verdict.violations],
        "fixes": verdict.fixes,
    }
