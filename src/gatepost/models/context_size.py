"""How many tokens a model can read, as far as that is known without asking it."""

from pathlib import Path

from gatepost.models.local.families import config_of, is_smollm2
from gatepost.models.spec import ModelSpec

_OF_SMOLLM2 = 8192
_USUAL = {"openai": 128_000, "anthropic": 200_000, "claude": 200_000, "codex": 200_000}
_USUAL_WHEN_SELF_HOSTED = 32_768


def context_tokens(spec: ModelSpec) -> tuple[int, bool]:
    """The number, and whether it is known rather than usual for such a model."""
    stated = spec.settings.get("num_ctx")
    if spec.backend == "local":
        config = config_of(Path(spec.name))
        stated = config.get("text_config", config).get("max_position_embeddings")
        stated = stated or (_OF_SMOLLM2 if is_smollm2(spec.name) else None)
    return (stated, True) if stated else (_USUAL.get(spec.backend, _USUAL_WHEN_SELF_HOSTED), False)
