"""The most model calls that a run can make."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Calls:
    """An upper bound on model calls, which may depend on the lengths of fan-outs."""

    terms: Counter[tuple[str, ...]] = field(default_factory=Counter)
    """Calls for each item of those fan-outs whose length is not known; `()` for the rest."""
    budget: int | None = None

    @classmethod
    def of(cls, count: int) -> Calls:
        return cls(Counter({(): count}))

    @property
    def most(self) -> int | None:
        if any(fan_outs for fan_outs in +self.terms):
            return self.budget
        return self.terms[()] if self.budget is None else min(self.terms[()], self.budget)

    @classmethod
    def total(cls, parts: Iterable[Calls], budget: int | None) -> Calls:
        terms: Counter[tuple[str, ...]] = Counter()
        for part in parts:
            terms.update(part.terms)
        return cls(+terms, budget)

    def times(self, count: int | None, step_id: str = "") -> Calls:
        """`count` is None for a fan-out of unknown length."""
        terms = self.terms if self.most is None else Counter({(): self.most})
        if count is None:
            return Calls(Counter({(step_id, *key): calls for key, calls in terms.items()}))
        return Calls(Counter({key: calls * count for key, calls in terms.items()}))

    def __str__(self) -> str:
        if self.most is not None:
            cause = ", by its budget" if self.most == self.budget else ""
            return f"at most {self.most:,} model call{'' if self.most == 1 else 's'}{cause}"
        terms = [
            f"{calls:,}" + "".join(f" for each item of {step_id}" for step_id in fan_outs)
            for fan_outs, calls in sorted((+self.terms).items())
        ]
        return f"model calls are at most {', plus '.join(terms)}"
