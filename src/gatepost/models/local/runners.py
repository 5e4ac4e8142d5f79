"""The two engines. Each loads a folder, and gives a function from a question to a completion."""

import os
import secrets
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gatepost.models.local.families import sees_images

Runner = Callable[[dict[str, Any]], dict[str, Any]]


def on_llama_cpp(folder: Path, say: Callable[[str], None]) -> Runner:
    import xllamacpp

    from gatepost.models.local.conversion import converted

    settings = xllamacpp.CommonParams()
    settings.model.path = str(converted(folder, say))
    settings.n_parallel, settings.cache_ram_mib = 1, 0
    settings.warmup = settings.ui = settings.fit_params = False
    settings.flash_attn_type = 0  # On a CPU it halves the speed of writing.
    if threads := os.environ.get("OMP_NUM_THREADS", "").strip():
        settings.cpuparams.n_threads = settings.cpuparams_batch.n_threads = int(threads)
    # It insists on listening, so it gets a socket that is gone before anyone could use it.
    with TemporaryDirectory() as private:
        settings.hostnames = [f"{private}/{secrets.token_hex(2)}.sock"]
        server = xllamacpp.Server(settings)

    def answer(question: dict[str, Any]) -> dict[str, Any]:
        completion: dict[str, Any] = server.handle_chat_completions(question)
        if error := completion.get("error"):
            raise ValueError(error["message"].replace("size", "length").partition(", try")[0])
        return completion

    return answer


def on_mistral_rs(folder: Path, dtype: str) -> Runner:
    import mistralrs

    kind = getattr(mistralrs.ModelDType, dtype.upper())
    sees = sees_images(folder)
    which: Any = mistralrs.Which.MultimodalPlain if sees else mistralrs.Which.Plain
    model = which(str(folder), dtype=kind)
    runner = mistralrs.Runner(model, token_source="none")

    def answer(question: dict[str, Any]) -> dict[str, Any]:
        if not sees and any(isinstance(each["content"], list) for each in question["messages"]):
            raise ValueError("it takes no images; use a `read` step in place of `attach`")
        request = mistralrs.ChatCompletionRequest(model="default", **question)
        response: Any = runner.send_chat_completion_request(request)
        choice, usage = response.choices[0], response.usage
        message = {
            "content": choice.message.content,
            "reasoning_content": choice.message.reasoning_content,
        }
        tokens = (choice.logprobs and choice.logprobs.content) or ()
        logprobs = {"content": [{"token": t.token, "logprob": t.logprob} for t in tokens]}
        counts = {name: getattr(usage, name) for name in ("prompt_tokens", "completion_tokens")}
        written = {"message": message, "finish_reason": choice.finish_reason, "logprobs": logprobs}
        return {"choices": [written], "usage": counts}

    return answer
