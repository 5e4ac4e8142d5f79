"""Performing a `prompt` step."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from gatepost._errors import ModelError
from gatepost.contracts import Verdict, Violation, fingerprint_of
from gatepost.data.digest import digest
from gatepost.data.json import dumps
from gatepost.data.parts import format_path
from gatepost.engine.acceptance import Accepted, StepChecker
from gatepost.engine.context import RunContext
from gatepost.engine.errors import FatalError, TaskError
from gatepost.engine.identity import identify
from gatepost.engine.model_choice import chain_for, without_person
from gatepost.engine.settings import RunSettings
from gatepost.engine.shell import task_variables, variables, working_folder
from gatepost.engine.sources import grounds_of, is_partly_read, known_quotes
from gatepost.engine.steps.call_recorder import CallRecorder
from gatepost.engine.steps.envelope import enveloped
from gatepost.engine.steps.examples import examples_for
from gatepost.engine.steps.files import TaskFiles
from gatepost.engine.steps.overseeing import TaskOverseer
from gatepost.engine.steps.screening import (
    Answer,
    Screening,
    doubt_of,
    has_other_standards,
    why_it_waits,
)
from gatepost.engine.steps.tool_calls import recorded_tools, served_to_agents
from gatepost.engine.task_inputs import TaskInputs
from gatepost.engine.try_log import TryLog
from gatepost.engine.worktrees.bench import Bench
from gatepost.grounding import ground
from gatepost.journal import Reviews, TaskRow, exact_value
from gatepost.models import (
    HUMAN,
    Attachment,
    ModelPool,
    ModelSetupError,
    ModelSpec,
    Request,
    Workplace,
    on_wait,
    training_id,
)
from gatepost.solving import DoubtedError, Job, Question, RejectedError, Try
from gatepost.workflows import Prompt, Step, render_prompt


class ModelSteps:
    """Gets the values of a run's `prompt` tasks: from the cache, a model, or at last a person."""

    def __init__(self, context: RunContext, settings: RunSettings, pool: ModelPool) -> None:
        self._journal, self._run = context.journal, context.run
        self._workflow_id = cache(lambda workflow: identify(context.journal, workflow).id)
        self._is_first_owner = context.run.claimed == context.run.created and not settings.temporal
        self._settings = settings
        self._pool = pool
        self._files = TaskFiles(context, settings)

    def waits_already(self, prompt: Prompt, inputs: TaskInputs, row: TaskRow) -> bool:
        """Say whether the task waits for a person, and nothing that its models got has changed."""
        if row.status != "waiting":
            return False
        attached = tuple(self._files.attachments_of(prompt, inputs).values())
        question = replace(question_for(prompt, inputs), attachments=attached)
        key = _waiting_key(question, prompt, self._chain(prompt, inputs), inputs)
        return row.noted("key") == key and not has_other_standards(self._journal, row, training_id)

    async def run(
        self, prompt: Prompt, inputs: TaskInputs, checker: StepChecker, log: TryLog, row: TaskRow
    ) -> Accepted | None:
        """Return the task's value, or None if it now waits for a person."""
        question, chain = question_for(prompt, inputs), self._chain(prompt, inputs)
        row.prompt = log.redact(question.prompt)
        row.details = row.given = row.doubt = row.turn = None
        if prompt.attach:
            question = replace(question, attachments=self._attach(prompt, chain, inputs, row))
        if is_partly_read(question.prompt, inputs):
            row.note(partly_read=True)
        best, reason = None, "no model is asked"
        try:
            if specs := without_person(chain):
                result = await self._solve(prompt, question, specs, inputs, checker, log, row)
                _note_doubts(row, question, inputs.step, result)
                row.doubt = None if self._settings.is_evaluation else doubt_of(prompt, row)
                return self._enveloped(result, inputs.step, log, row)
        except ModelSetupError as error:
            raise FatalError(str(error)) from None
        except (RejectedError, DoubtedError, ModelError) as error:
            if HUMAN not in chain:
                raise TaskError(str(error)) from None
            best, reason = (
                (error.best, error.doubt) if isinstance(error, DoubtedError) else (None, str(error))
            )
        # XML can hold more than its data, such as the order of mixed content.
        made = checker.result(best.verdict) if best else None
        draft = {"draft": made.data, "draft_document": made.document} if made else {}
        details = {"confidence": best and best.confidence, "reason": reason, **draft}
        row.status, row.given = "waiting", dumps(row.prompt)
        row.doubt = best.confidence["overall"] if best and best.confidence else None
        row.note(**details, key=_waiting_key(question, prompt, chain, inputs))
        row.note(reason=why_it_waits(self._journal, row))
        row.details = log.redact(row.details or "")
        return None

    def _attach(
        self, prompt: Prompt, chain: Sequence[ModelSpec], inputs: TaskInputs, row: TaskRow
    ) -> tuple[Attachment, ...]:
        attached = self._files.attachments_of(prompt, inputs, row)
        for model in map(self._pool.get, without_person(chain)):
            if unfit := next((e for e in attached.values() if e.kind not in model.takes), None):
                raise TaskError(
                    f"{model.name} takes no {unfit.kind}, so {unfit.name} cannot be attached; "
                    "choose another model, or give the file to a `read` step"
                )
        for each in attached.values():
            self._journal.put_blob(row.run_id, each.digest, each.media_type, each.content)
        return tuple(attached.values())

    def _chain(self, prompt: Prompt, inputs: TaskInputs) -> tuple[ModelSpec, ...]:
        chain = chain_for(self._settings, prompt, (s.workflow for s in inputs.scope.outwards()))
        return (*without_person(chain), HUMAN) if self._is_controlled(prompt) else chain

    def _is_controlled(self, prompt: Prompt) -> bool:
        """Say whether `max_error` applies. An evaluation scores every answer, so it does not."""
        return bool(prompt.max_error) and not self._settings.is_evaluation

    def _enveloped(self, result: Accepted, step: Step, log: TryLog, row: TaskRow) -> Accepted:
        if step.envelope is None:
            return result
        assert log.accepted
        if log.accepted.id:
            log.update(log.accepted, "input_tokens", "output_tokens")  # The rest of it comes later.
        spent = self._journal.spent(row.run_id, row.path)
        return enveloped(step, result, spent.input_tokens, spent.output_tokens)

    async def _solve(
        self,
        prompt: Prompt,
        question: Question,
        specs: list[ModelSpec],
        inputs: TaskInputs,
        checker: StepChecker,
        log: TryLog,
        row: TaskRow,
    ) -> Accepted:
        from gatepost.solving import solve  # Slow to import, and many workflows ask no model.

        is_scored = self._settings.is_evaluation
        examples = examples_for(
            prompt, inputs, question.prompt, self._journal, log, is_scored=is_scored
        )
        question = replace(question, examples=examples)
        job = _job(question, prompt, inputs, checker)
        models = [self._pool.get(spec) for spec in specs]
        trainings = [model.tuning.id for model in models if model.tuning and model.tuning.id]
        screening = None
        if not is_scored:
            workflow_id = self._workflow_id(inputs.scope.workflow)
            chain = list(zip(specs, models, strict=True))
            screening = Screening(self._journal, self._run, workflow_id, inputs, chain)
        if screening and prompt.max_error:
            job = replace(job, min_confidence=math.inf, thresholds=screening.thresholds)
        elif prompt.cache:
            # A loop that asks the same again wants another answer, and so does a fork.
            rounds = [path.round for path in (inputs.path, *inputs.path.ancestors()) if path.round]
            row.cache_key = digest(
                self._cache_key(job, specs, inputs), [n for n in rounds if n > 1], *trainings
            )
            is_fork = self._journal.find_run(row.run_id).forked_from
            if not is_fork and (result := await self._reuse(row, checker, log)):
                return result
        on_wait.set(log.wait)
        may_be_reused = job.may_pass_over_answers or specs[1:]
        key = _request_key(question, inputs, *trainings) if may_be_reused else None
        is_fresh = self._is_first_owner and not inputs.step.restarts
        recorder = CallRecorder(
            log,
            inputs.scope,
            [] if is_fresh else log.earlier(),
            key,
            may_pass_over=job.may_pass_over_answers,
        )
        has_program = any(model.tool_kind == "agent" for model in models)
        async with (
            recorded_tools(prompt, inputs, log, row.run_id) as tools,
            served_to_agents(tools if has_program else None) as server,
        ):
            if has_program:
                place = _workplace(prompt, specs, inputs, row.run_id)
                request = digest(_request_key(question, inputs), str(place.folder))
                overseer = TaskOverseer(inputs, log, recorder, request)
                place = replace(place, tool_server=server, overseer=overseer)
                job = replace(job, request=replace(job.request, workplace=place))
            earlier = await recorder.earlier_answers(checker, job.votes)
            won = None
            try:
                won = await solve(replace(job, tools=tools), models, recorder, earlier)
            finally:
                if screening:
                    best = recorder.ruled_on or filter(None, [won])
                    answers = [_answer(each, checker, each is won) for each in best]
                    log.predictions = screening.record(row, question.case_digest, answers)
        if won.confidence:
            row.note(confidence=won.confidence)
        spans = {keys: each.span for keys, each in won.evidence.items() if each.span}
        return replace(checker.result(won.verdict), spans=spans)

    def _cache_key(self, job: Job, specs: Sequence[ModelSpec], inputs: TaskInputs) -> str:
        question = job.question
        return digest(
            question.system,
            question.prompt,
            [(example.input, example.output.text) for example in question.examples],
            job.decoding,
            question.contract and fingerprint_of(question.contract),
            [spec.to_data() for spec in specs],
            self._settings.base_url or self._settings.environment_base_url,
            variables(inputs),
            (inputs.step.cwd or inputs.worktree) and str(working_folder(inputs)),
            *([job.votes, job.min_confidence] if job.may_pass_over_answers else []),
            *_beside_the_prompt(question),
        )

    async def _reuse(self, task: TaskRow, checker: StepChecker, log: TryLog) -> Accepted | None:
        earlier = self._journal.cached(task.cache_key or "")
        if earlier is None or earlier.value is None:
            return None
        review = Reviews(self._journal).of_cached(task.cache_key or "")
        if self._settings.is_evaluation and (review or earlier.noted("model_answer")):
            return None  # What is cached may be a person's value, which is no credit to the model.
        if review:
            # What a person has said of this very request outranks what the model said.
            earlier = replace(earlier, value=review.value, document=review.document, details=None)
        assert earlier.value is not None
        row = log.begin("cached", name=earlier.run_id)
        is_text = earlier.format == "text"
        row.reply = (
            exact_value(earlier.value, None) if is_text else earlier.document or earlier.value
        )
        verdict = await checker.check_row(earlier)
        log.end(row, "accepted" if verdict.ok else "rejected", verdict)
        if verdict.ok and (confidence := earlier.confidence):
            task.note(confidence=confidence)
        return checker.result(verdict) if verdict.ok else None


def _answer(best: Try, checker: StepChecker, has_passed: bool) -> Answer:
    return Answer(best.model, checker.result(best.verdict).data, best.confidence, has_passed)


def _note_doubts(row: TaskRow, question: Question, step: Step, result: Accepted) -> None:
    """Note what the source says against an answer, which needs no confidence from its model."""
    if question.grounds and step.contract:
        doubts = ground(question.grounds, step.contract, result.data, result.spans).doubts
        if doubts:
            row.note(doubts={format_path(keys): reason for keys, reason in doubts.items()})


async def _refuse_edits(bench: Bench, _: Verdict) -> list[Violation]:
    """Fail a vote that changed files, which would be committed under another vote's answer."""
    if await bench.has_changes():
        raise TaskError(
            "it changed files, but `votes` compares only answers; "
            "remove `votes`, or grant no tool that writes"
        )
    return []


def _workplace(
    prompt: Prompt, specs: Sequence[ModelSpec], inputs: TaskInputs, run_id: str
) -> Workplace:
    """Set up where a backend that is a program runs. This writes the step's inputs to disk."""
    folder = working_folder(inputs)
    try:
        if not folder.is_dir():
            raise TaskError(f"the working folder {folder} does not exist; correct `cwd`")
        return Workplace(
            folder=folder,
            env=task_variables(inputs, run_id),
            tools=prompt.grants(specs),
            unrestricted=prompt.unrestricted,
            is_worktree=inputs.worktree is not None,
        )
    except OSError as error:
        raise TaskError(f"the model's program could not be started: {error}") from None


def _waiting_key(
    question: Question, prompt: Prompt, chain: Sequence[ModelSpec], inputs: TaskInputs
) -> str:
    models = [spec.to_data() for spec in chain]
    return digest(_request_key(question, inputs), models, prompt.threshold_setting)


def _request_key(question: Question, inputs: TaskInputs, *trainings: str) -> str:
    """Digest all that the models are asked, except for reviews that are shown as examples."""
    step, more = inputs.step, [*_beside_the_prompt(question), *trainings]
    return digest(question.system, question.prompt, step.work_digest, step.gate_digest, *more)


def _beside_the_prompt(question: Question) -> list[Any]:
    fixed = [question.fixed.values] if question.fixed else []
    grounds = [(question.grounds.free, question.grounds.locale)] if question.grounds else []
    return [*(each.digest for each in question.attachments), *fixed, *grounds]


def question_for(prompt: Prompt, inputs: TaskInputs) -> Question:
    """Render a task's question, without its examples and attachments."""
    names, step = inputs.names, inputs.step
    return Question(
        prompt="\n\n".join(
            [render_prompt(prompt, names), *inputs.shared.required_documents(prompt)]
        ),
        cache_prefix=inputs.shared.prompt_start,
        system=prompt.system.render(names).rstrip("\n") if prompt.system else None,
        contract=prompt.fixed.places.asked if prompt.fixed else step.contract,
        fixed=prompt.fixed.of(names) if prompt.fixed else None,
        quotes=known_quotes(step, names, inputs),
        grounds=grounds_of(step, inputs),
        has_nearest_examples=prompt.nearest is not None,
    )


def _job(question: Question, prompt: Prompt, inputs: TaskInputs, checker: StepChecker) -> Job:
    step, checks = inputs.step, [checker.violations]
    if inputs.worktree and inputs.bench and prompt.votes > 1:
        checks.insert(0, partial(_refuse_edits, inputs.bench))
    return Job(
        question=question,
        checks=checks,
        rules=lambda verdict: checker.failed_assertions(checker.result(verdict).data),
        request=Request(messages=(), step=step.id, task=str(inputs.path), timeout=step.timeout),
        votes=prompt.votes,
        min_confidence=prompt.min_confidence,
        needs_confidence=prompt.needs_logprobs
        or bool(prompt.source)
        or inputs.scope.workflow.reads_confidence,
        decoding=prompt.decoding,
        max_retries=prompt.max_retries,
        attempts=step.attempts,
    )
