"""Ask, gate, and send the faults back, within bounds."""

import time
from collections.abc import Sequence
from dataclasses import replace
from textwrap import shorten

from gatepost._errors import ModelError
from gatepost.contracts import Verdict, Violation, json_schema_of
from gatepost.models import Model, ModelSetupError, ModelTimeoutError, Reply, Request
from gatepost.repair import prompts
from gatepost.repair.job import Job, Recorder, RejectedError, Try

_WARMING = 0.4
_HOTTEST = 1.0
_LONGEST_ECHO = 32_000
"""Characters of a failed reply that are worth sending back; more would crowd out the task."""


async def obtain(job: Job, models: Sequence[Model], recorder: Recorder) -> Verdict:
    """The first accepted verdict. Raises the last model's `RejectedError` or `ModelError`.

    Each model gets at most `attempts x (1 + max_retries)` calls.
    """
    loop = _Loop(job, recorder)
    *preferred, last = models
    for model in preferred:
        try:
            return await loop.ask(model)
        except ModelSetupError:
            raise
        except (ModelError, RejectedError):
            continue
    return await loop.ask(last)


class _Loop:
    def __init__(self, job: Job, recorder: Recorder) -> None:
        self._job = job
        self._recorder = recorder
        self._task = prompts.opening(job.prompt, job.system, job.contract)
        self._tries: list[Try] = []

    async def ask(self, model: Model) -> Verdict:
        for attempt in range(1, self._job.attempts + 1):
            try:
                if verdict := await self._attempt(model, attempt):
                    return verdict
            except ModelTimeoutError:
                if attempt == self._job.attempts:
                    raise
        raise RejectedError(self._tries)

    async def _attempt(self, model: Model, attempt: int) -> Verdict | None:
        # Sampled alike, a second attempt would only repeat the first.
        warmings = attempt - 1
        request = self._first_request(model)
        seen: set[frozenset[tuple[str, str]]] = set()
        for _ in range(1 + self._job.max_retries):
            request = replace(request, temperature=_temperature(model, warmings))
            verdict = await self._call(model, attempt, request)
            if verdict.ok:
                return verdict
            faults = frozenset((fault.path, fault.rule) for fault in verdict.violations)
            text = self._tries[-1].text or ""
            if faults not in seen and text.strip() and len(text) <= _LONGEST_ECHO:
                messages = prompts.correction(self._task, text, verdict.violations)
            else:
                messages = prompts.fresh_start(self._task, verdict.violations)
                warmings += 1
            seen.add(faults)
            request = replace(request, messages=messages)
        return None

    def _first_request(self, model: Model) -> Request:
        job, contract = self._job, self._job.contract
        request = Request(messages=self._task, step=job.step, task=job.task, timeout=job.timeout)
        if contract is None:
            return request
        if contract.language == "json" and model.schema_rules:
            return replace(request, json_schema=json_schema_of(contract))
        if contract.language == "xml" and model.grammar_dialect:
            return replace(request, grammar=contract.grammar(model.grammar_dialect))
        return request

    async def _call(self, model: Model, attempt: int, request: Request) -> Verdict:
        """One call, which is on record however it ends."""
        self._recorder.started(model.name, attempt, request.messages)
        record = Try(
            model=model.name,
            attempt=attempt,
            messages=request.messages,
            decoding=request.decoding,
            outcome="error",
        )
        start = time.monotonic()
        try:
            reply = await model.complete(request)
            record = _with_reply(record, reply, time.monotonic() - start)
            verdict = await self._judge(reply)
            record = _with_verdict(record, reply, verdict)
            return verdict
        except BaseException as error:
            reason = str(error) if isinstance(error, Exception) else "interrupted"
            record = replace(record, error=reason, seconds=time.monotonic() - start)
            raise
        finally:
            self._tries.append(record)
            self._recorder.finished(record)

    async def _judge(self, reply: Reply) -> Verdict:
        if reply.finish != "complete":
            return Verdict(violations=[_unfinished(reply)])
        contract = self._job.contract
        if contract is None:
            verdict = Verdict(value=reply.text, text=reply.text)
        else:
            verdict = contract.check(reply.text)
        if not verdict.ok:
            return verdict
        violations = [fault for check in self._job.checks for fault in await check(verdict)]
        return Verdict(violations=violations, fixes=verdict.fixes) if violations else verdict


def _temperature(model: Model, warmings: int) -> float | None:
    if not warmings:
        return None
    return max(model.temperature, min(_HOTTEST, round(model.temperature + warmings * _WARMING, 2)))


def _unfinished(reply: Reply) -> Violation:
    if reply.finish == "cut_off":
        return Violation("", "cut_off", "the reply was cut off before its end; keep it shorter")
    reason = shorten(reply.text[:1000], 300, placeholder="...")
    return Violation("", "refused", f"the model refused: {reason or 'no reason was given'}")


def _with_reply(record: Try, reply: Reply, seconds: float) -> Try:
    return replace(
        record,
        reply=reply.text,
        text=reply.text if reply.finish == "complete" else None,
        reasoning=reply.reasoning,
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        usd=reply.usd,
        seconds=seconds,
    )


def _with_verdict(record: Try, reply: Reply, verdict: Verdict) -> Try:
    record = replace(record, violations=tuple(verdict.violations), fixes=tuple(verdict.fixes))
    if reply.finish != "complete":
        return replace(record, outcome=reply.finish)
    return replace(record, outcome="accepted" if verdict.ok else "rejected")
