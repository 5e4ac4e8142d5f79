"""Ask, gate, and send the faults back, within bounds."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from textwrap import shorten
from typing import Any

from gatepost._errors import ModelError
from gatepost.contracts import Verdict, Violation, fingerprint_of
from gatepost.models import (
    ConstraintRefusedError,
    Model,
    ModelSetupError,
    ModelTimeoutError,
    Reply,
    Request,
)
from gatepost.repair import prompts
from gatepost.repair.decoding.forms import Constraint, Form, constrained_form, plain_form
from gatepost.repair.decoding.native_schema import InexpressibleError
from gatepost.repair.job import Job, Recorder, RejectedError, Try
from gatepost.repair.parts import Part, bad_part
from gatepost.repair.prompts import Messages
from gatepost.repair.tool_use import LATE_CALL, ToolUse

_WARMING = 0.4
_HOTTEST = 1.0
_UNENFORCED = Violation("", "no-document", "the backend could not hold the reply to its schema")
_LONGEST_ECHO = 32_000
"""Characters of a reply that are worth sending back; more would crowd out the task."""


@dataclass(frozen=True)
class _Turn:
    wording: Callable[[Messages], Messages] = tuple
    """Makes a call's messages of the task, whose own words depend on the form."""
    part: Part | None = None
    """What is asked for, if not the whole document."""


async def obtain(job: Job, models: Sequence[Model], recorder: Recorder) -> Verdict:
    """The first accepted verdict. Raises the last model's `RejectedError` or `ModelError`.

    Each model gets at most `attempts x (1 + max_retries)` calls. The rounds of tool calls come
    on top, once for all models.
    """
    tries: list[Try] = []
    tools = ToolUse(job.tools)
    *preferred, last = models
    for model in preferred:
        try:
            return await _Loop(job, model, recorder, tries, tools).ask()
        except ModelSetupError:
            raise
        except (ModelError, RejectedError):
            continue
    return await _Loop(job, last, recorder, tries, tools).ask()


class _Loop:
    def __init__(
        self, job: Job, model: Model, recorder: Recorder, tries: list[Try], tools: ToolUse
    ) -> None:
        self._job = job
        self._model = model
        self._recorder = recorder
        self._tries = tries
        self._tools = tools
        self._attempt = 0
        self._thoughts = ""
        self._draft = ""
        """The latest whole document, in the model's own words."""
        self._fallback: str | None = None
        self._form = self._choose_form()
        self._set_aside: Form | None = None
        """The constrained form, while open tools rule it out."""

    async def ask(self) -> Verdict:
        while self._attempt < self._job.attempts:
            self._attempt += 1
            try:
                if verdict := await self._make_attempt():
                    return verdict
            except ModelTimeoutError:
                if self._attempt == self._job.attempts:
                    raise
        raise RejectedError(self._tries)

    def _choose_form(self) -> Form | None:
        job, contract, model = self._job, self._job.contract, self._model
        if contract is None:
            return None
        if job.decoding == "free" or (job.decoding == "think" and not job.max_retries):
            return plain_form(contract)
        if job.decoding != "constrained":
            self._fallback = model.refusals.get(fingerprint_of(contract))
        try:
            return (
                plain_form(contract) if self._fallback else constrained_form(job, contract, model)
            )
        except InexpressibleError as reason:
            if job.decoding != "constrained" or model.is_scripted:
                return plain_form(contract)
            raise ModelSetupError(
                f"{model.name} cannot be constrained to this contract, since {reason}; "
                "choose another model, or set `decoding` to auto"
            ) from None

    async def _make_attempt(self) -> Verdict | None:
        calls = 1 + self._job.max_retries
        # Sampled alike, a second attempt would only repeat the first.
        warmings = self._attempt - 1
        turn = _Turn()
        await self._open_tools(warmings)
        if self._job.decoding == "think" and calls > 1:
            await self._think(warmings)
            calls -= 1
        elif self._job.decoding == "think":
            turn = _Turn(prompts.reasoning_and_answer)
        seen: set[frozenset[tuple[str, str]]] = set()
        for _ in range(calls):
            verdict = await self._answer(turn, warmings)
            if verdict.ok:
                return verdict
            if self._form and self._job.decoding != "constrained":
                self._fallback = self._fallback or self._form.too_narrow
            faults = frozenset((fault.path, fault.rule) for fault in verdict.violations)
            if faults not in seen and (correction := self._correction(verdict.violations)):
                turn = correction
            else:
                turn = _Turn(partial(prompts.fresh_start, violations=verdict.violations))
                warmings += 1
            seen.add(faults)
        return None

    async def _open_tools(self, warmings: int) -> None:
        """If a reply that could have called tools may not be the answer, the rounds come first."""
        self._tools.begin_attempt(self._model)
        job = self._job
        if self._tools.bars_constraint and job.contract and not self._set_aside:
            self._set_aside, self._form = self._form, plain_form(job.contract)
        if job.decoding == "think" or (job.decoding == "constrained" and self._set_aside):
            while self._tools.is_open:
                self._thoughts = ""
                await self._call(_Turn(), warmings, may_answer=False)

    def _correction(self, violations: Sequence[Violation]) -> _Turn | None:
        if self._form and (part := bad_part(self._form, self._draft, violations)):
            return _Turn(partial(prompts.part_correction, part=part, violations=violations), part)
        if self._draft.strip() and len(self._draft) <= _LONGEST_ECHO:
            return _Turn(partial(prompts.correction, reply=self._draft, violations=violations))
        return None

    async def _think(self, warmings: int) -> None:
        self._thoughts = ""
        request = replace(
            self._request(_Turn(prompts.reasoning), warmings), grammar=None, json_schema=None
        )
        with self._recording(request):
            reply = await self._complete(request)
            self._note(outcome="refused" if reply.finish == "refused" else "reasoned")
        if reply.finish != "refused":
            self._thoughts = (reply.text.strip() or reply.reasoning)[:_LONGEST_ECHO]

    async def _answer(self, turn: _Turn, warmings: int) -> Verdict:
        while (verdict := await self._call(turn, warmings)) is None:
            continue
        return verdict

    async def _call(self, turn: _Turn, warmings: int, *, may_answer: bool = True) -> Verdict | None:
        """None if the call was a round of tool use."""
        request = self._request(turn, warmings)
        with self._recording(request):
            try:
                reply = await self._complete(request)
            except ConstraintRefusedError as refusal:
                reply = await self._fall_back(str(refusal), turn, warmings)
            if may_answer and not self._tools.wants(reply):
                return await self._conclude(reply, turn)
            self._note(outcome="called_tools" if self._tools.wants(reply) else "reasoned")
        await self._tools.take_round(reply)
        self._restore_form()
        return None

    async def _conclude(self, reply: Reply, turn: _Turn) -> Verdict:
        verdict = await self._judge(reply, turn.part)
        judged = "accepted" if verdict.ok else "rejected"
        self._note(
            outcome=judged if reply.finish == "complete" else reply.finish,
            violations=tuple(verdict.violations),
            fixes=tuple(verdict.fixes),
        )
        if reply.constraint_failed and self._job.decoding != "constrained":
            self._fallback = _UNENFORCED.message
        if reply.finish == "complete":
            self._tools.close()
            self._restore_form()
        return verdict

    def _restore_form(self) -> None:
        if self._set_aside and not self._tools.is_open:
            if self._form and self._form.outline != self._set_aside.outline:
                self._draft = ""  # It was written to another form.
            self._form, self._set_aside = self._set_aside, None

    async def _fall_back(self, complaint: str, turn: _Turn, warmings: int) -> Reply:
        """The refused request reached no model, so this is still the same call."""
        job, model = self._job, self._model
        refused = f"{model.name} refused the constraint for {job.step}: {complaint}"
        if job.decoding == "constrained" or job.contract is None:
            raise ModelError(f"{refused}; simplify the contract, or set `decoding` to auto")
        complaint = f"the backend refused the constraint: {complaint}"
        self._form, self._fallback = plain_form(job.contract), complaint
        request = self._request(turn, warmings)
        self._note(messages=request.messages, decoding="free", fallback=complaint)
        reply = await self._complete(request)
        # Only an answer shows that the constraint was at fault, and not this one prompt.
        if (key := fingerprint_of(job.contract)) not in model.refusals:
            model.refusals[key] = complaint
            self._recorder.warn(f"{refused}; falling back to plain prompting")
        return reply

    def _request(self, turn: _Turn, warmings: int) -> Request:
        job, form = self._job, self._form
        task = self._tools.before_repairs(prompts.opening(job, form))
        if self._thoughts:
            task = prompts.after_reasoning(task, self._thoughts)
        constraint = Constraint()
        if form and not self._fallback:
            constraint = form.constrain(turn.part.shape) if turn.part else form.constraint
        request = Request(
            messages=turn.wording(task),
            grammar=constraint.grammar,
            json_schema=constraint.json_schema,
            temperature=_temperature(job, self._model, warmings),
            max_tokens=job.max_tokens,
            chat_fields=job.chat_fields,
            step=job.step,
            task=job.task,
            timeout=job.timeout,
            workplace=job.workplace,
        )
        return self._tools.offer(request)

    @contextmanager
    def _recording(self, request: Request) -> Iterator[None]:
        """One call, which is on record however it ends."""
        self._recorder.started(self._model.name, self._attempt, request.messages)
        self._tries.append(
            Try(
                model=self._model.name,
                attempt=self._attempt,
                messages=request.messages,
                decoding=request.decoding,
                fallback=self._fallback,
                outcome="error",
            )
        )
        try:
            yield
        except BaseException as error:
            self._note(error=str(error) if isinstance(error, Exception) else "interrupted")
            raise
        finally:
            self._recorder.finished(self._tries[-1])

    def _note(self, **facts: Any) -> None:
        self._tries[-1] = replace(self._tries[-1], **facts)

    async def _complete(self, request: Request) -> Reply:
        start = time.monotonic()
        try:
            reply = await self._model.complete(request)
        finally:
            self._note(seconds=self._tries[-1].seconds + time.monotonic() - start)
        self._note(
            reply=reply.text,
            reasoning=reply.reasoning,
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            usd=reply.usd,
        )
        return reply

    async def _judge(self, reply: Reply, part: Part | None) -> Verdict:
        form, self._draft = self._form, ""
        if form is None and reply.finish == "complete" and not reply.text.strip():
            return Verdict(violations=[Violation("", "no-document", "the reply is empty")])
        if reply.finish != "complete":
            return Verdict(violations=[_unfinished(reply)])
        if reply.constraint_failed:
            return Verdict(violations=[_UNENFORCED])
        if reply.tool_calls:
            return Verdict(violations=[LATE_CALL])
        draft, spliced = part.splice(reply.text) if part else (reply.text, [])
        if not isinstance(draft, str):
            return Verdict(violations=draft, fixes=spliced)
        self._draft = draft
        text, fixes = form.read(draft) if form else (draft, [])
        fixes = [*spliced, *fixes]
        if not isinstance(text, str):
            return Verdict(violations=text, fixes=fixes)
        self._note(text=text)
        verdict = form.contract.check(text) if form else Verdict(value=text, text=text)
        verdict = replace(verdict, fixes=[*fixes, *verdict.fixes])
        if not verdict.ok:
            return verdict
        violations = [fault for check in self._job.checks for fault in await check(verdict)]
        return Verdict(violations=violations, fixes=verdict.fixes) if violations else verdict


def _temperature(job: Job, model: Model, warmings: int) -> float | None:
    if job.temperature is not None or not warmings:
        return job.temperature
    return max(model.temperature, min(_HOTTEST, round(model.temperature + warmings * _WARMING, 2)))


def _unfinished(reply: Reply) -> Violation:
    if reply.finish == "cut_off":
        return Violation("", "cut_off", "the reply was cut off before its end; keep it shorter")
    reason = shorten(reply.text[:1000], 300, placeholder="...")
    return Violation("", "refused", f"the model refused: {reason or 'no reason was given'}")
