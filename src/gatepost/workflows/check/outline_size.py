"""Whether a contract's outline leaves a model room for the task."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from gatepost.contracts import Contract
from gatepost.models import HUMAN, ModelSpec, context_tokens, default_model, read_tuning
from gatepost.workflows.compiled import Prompt, Step

_CHARACTERS_A_TOKEN = 3


def outline_warning(step: Step, prompt: Prompt, chain: Sequence[ModelSpec]) -> str | None:
    contract = prompt.fixed.places.asked if prompt.fixed else step.contract
    tokens = _outline_tokens(contract) if contract else 0
    for spec in chain or [default_model()]:
        size, is_known = context_tokens(spec)
        is_shown_none = spec == HUMAN or spec.backend == "scripted"
        if tokens > size / 2 and not is_shown_none and not read_tuning(Path(spec.name)):
            holds = "holds" if is_known else "usually holds"
            model = spec if chain else f"the default model, {spec},"
            return (
                f"the outline of this schema takes about {tokens:,} tokens, and the context of "
                f"{model} {holds} {size:,}; name the parts that you need with `only`"
            )
    return None


@lru_cache(maxsize=32)
def _outline_tokens(contract: Contract) -> int:
    return len(contract.outline()) // _CHARACTERS_A_TOKEN
