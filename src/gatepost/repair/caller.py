"""Making one call to a model, which is on record however it ends."""

import time
from dataclasses import replace

from gatepost._errors import ModelError
from gatepost.contracts import fingerprint_of
from gatepost.models import ConstraintRefusedError, Model, Reply, Request
from gatepost.repair import prompts
from gatepost.repair.decoding.choice import FormChoice
from gatepost.repair.decoding.forms import Constraint
from gatepost.repair.job import Job, Recorder, Try
from gatepost.repair.judging import UNENFORCED, judge
from gatepost.repair.policy import Turn
from gatepost.repair.tool_use import ToolUse


class Caller:
    """Carries out the turns that the policy chooses, for one job and one model."""

    def __init__(
        self, job: Job, model: Model, tools: ToolUse, recorder: Recorder, tries: list[Try]
    ) -> None:
        """Each call is added to `tries`, which the models of a chain share."""
        self._tries = tries
        self._job = job
        self._model = model
        self._tools = tools
        self._recorder = recorder
        self.choice = FormChoice(job, model)

    def open_tools(self) -> bool:
        """At the start of an attempt. True if the rounds of tool calls must come first."""
        self._tools.begin_attempt(self._model)
        if self._tools.bars_constraint:
            self.choice.make_way_for_tools()
        decoding = self._job.decoding
        must_wait = decoding == "think" or (decoding == "constrained" and self.choice.set_aside)
        return self._tools.is_open and bool(must_wait)

    async def call(self, turn: Turn) -> Try:
        """Make the call, then judge its answer or make the tool calls that it asks for."""
        request = self._request(turn)
        self._recorder.started(self._model.name, turn.attempt, request.messages)
        call, began = self._unanswered(turn, request), time.monotonic()
        try:
            try:
                reply = await self._model.complete(request)
            except ConstraintRefusedError as refusal:
                # The refused request reached no model, so this is still the same call.
                request = self._without_constraint(turn, str(refusal))
                call = self._unanswered(turn, request)
                reply = await self._model.complete(request)
                self._remember_refusal(str(refusal))
            call = _answered(call, reply, time.monotonic() - began)
            call = await self._conclude(call, reply, turn)
        except BaseException as error:
            cause = str(error) if isinstance(error, Exception) else "interrupted"
            call = replace(call, error=cause, seconds=call.seconds or time.monotonic() - began)
            raise
        finally:
            self._tries.append(call)
            self._recorder.finished(call)
        return await self._follow_up(call, reply, turn)

    def _unanswered(self, turn: Turn, request: Request) -> Try:
        return Try(
            model=self._model.name,
            attempt=turn.attempt,
            messages=request.messages,
            decoding=request.decoding,
            fallback=self.choice.fallback,
            outcome="error",
        )

    async def _conclude(self, call: Try, reply: Reply, turn: Turn) -> Try:
        if turn.purpose == "think":
            return replace(call, outcome="refused" if reply.finish == "refused" else "reasoned")
        if self._tools.wants(reply):
            return replace(call, outcome="called_tools")
        if turn.purpose == "use tools":
            return replace(call, outcome="reasoned")
        return await judge(call, reply, self._job, self.choice.form, turn.part)

    async def _follow_up(self, call: Try, reply: Reply, turn: Turn) -> Try:
        """What a reply changes for the calls after it."""
        choice, asked_in = self.choice, self.choice.form
        is_answer = turn.purpose == "answer" and call.outcome != "called_tools"
        if is_answer and reply.finish == "complete":
            self._tools.close()
        elif not is_answer and turn.purpose != "think":
            await self._tools.take_round(reply)
        if not self._tools.is_open:
            choice.restore()
        if is_answer and call.violations and choice.form and asked_in:
            unenforced = UNENFORCED.message if reply.constraint_failed else None
            choice.drop_constraint(unenforced or choice.form.too_narrow)
            if choice.form is not asked_in and choice.form.outline != asked_in.outline:
                return replace(call, draft="")  # It was written to another form.
        return call

    def _without_constraint(self, turn: Turn, complaint: str) -> Request:
        if self._job.decoding == "constrained" or self._job.contract is None:
            remedy = "simplify the contract, or set `decoding` to auto"
            raise ModelError(f"{self._refusal(complaint)}; {remedy}") from None
        self.choice.go_plain(f"the backend refused the constraint: {complaint}")
        return self._request(turn)

    def _remember_refusal(self, complaint: str) -> None:
        """Only an answer shows that the constraint was at fault, and not this one prompt."""
        assert self._job.contract
        assert self.choice.fallback
        if (key := fingerprint_of(self._job.contract)) not in self._model.refusals:
            self._model.refusals[key] = self.choice.fallback
            self._recorder.warn(f"{self._refusal(complaint)}; falling back to plain prompting")

    def _refusal(self, complaint: str) -> str:
        return f"{self._model.name} refused the constraint for {self._job.step}: {complaint}"

    def _request(self, turn: Turn) -> Request:
        job, choice = self._job, self.choice
        task = self._tools.before_repairs(prompts.opening(job, choice.form))
        if turn.thoughts:
            task = prompts.after_reasoning(task, turn.thoughts)
        constraint = Constraint()
        if turn.purpose != "think":
            constraint = choice.constraint(turn.part.shape if turn.part else None)
        request = Request(
            messages=turn.wording(task),
            grammar=constraint.grammar,
            json_schema=constraint.json_schema,
            temperature=turn.temperature(job, self._model.temperature),
            max_tokens=job.max_tokens,
            chat_fields=job.chat_fields,
            step=job.step,
            task=job.task,
            timeout=job.timeout,
            workplace=job.workplace,
        )
        return self._tools.offer(request)


def _answered(call: Try, reply: Reply, seconds: float) -> Try:
    return replace(
        call,
        reply=reply.text,
        reasoning=reply.reasoning,
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        usd=reply.usd,
        seconds=seconds,
    )
