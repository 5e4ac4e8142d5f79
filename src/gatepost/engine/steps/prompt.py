"""Performing a `prompt` step."""

from collections.abc import Sequence
from dataclasses import replace

from gatepost._errors import ModelError
from gatepost.contracts import fingerprint_of
from gatepost.data.digest import digest
from gatepost.engine.acceptance import Accepted, StepChecker
from gatepost.engine.compat.envelope import enveloped
from gatepost.engine.errors import FatalError, TaskError
from gatepost.engine.model_choice import chain_for
from gatepost.engine.settings import RunSettings
from gatepost.engine.steps.shell import task_variables, variables, working_folder
from gatepost.engine.steps.tool_calls import recorded_tools
from gatepost.engine.task_inputs import TaskInputs
from gatepost.engine.try_log import CallRecorder, TryLog
from gatepost.journal import Journal, TaskRow, exact_value
from gatepost.models import ModelPool, ModelSetupError, ModelSpec, Workplace, on_wait
from gatepost.repair import Job, RejectedError, obtain
from gatepost.workflows import Prompt, render_prompt


class ModelSteps:
    def __init__(self, journal: Journal, settings: RunSettings, pool: ModelPool) -> None:
        self._journal = journal
        self._settings = settings
        self._pool = pool

    async def run(
        self, prompt: Prompt, inputs: TaskInputs, checker: StepChecker, log: TryLog, row: TaskRow
    ) -> Accepted:
        result = await self._obtain(prompt, inputs, checker, log, row)
        if inputs.step.envelope is None:
            return result
        # The accepted try's tokens are not on disk yet.
        spent, last = self._journal.spent(row.run_id, row.path), log.accepted
        assert last
        tokens = spent.input_tokens + last.input_tokens, spent.output_tokens + last.output_tokens
        return enveloped(inputs.step, result, *tokens)

    async def _obtain(
        self, prompt: Prompt, inputs: TaskInputs, checker: StepChecker, log: TryLog, row: TaskRow
    ) -> Accepted:
        job = _job(prompt, inputs, checker)
        row.prompt = log.redact(job.prompt)
        specs = chain_for(self._settings, prompt, (s.workflow for s in inputs.scope.outwards()))
        if prompt.cache:
            # A loop that asks the same again wants another answer, and so does a fork.
            rounds = [path.round for path in (inputs.path, *inputs.path.ancestors()) if path.round]
            row.cache_key = digest(
                self._cache_key(job, specs, inputs), [n for n in rounds if n > 1]
            )
            is_fork = self._journal.find_run(row.run_id).forked_from
            if not is_fork and (result := await self._reuse(row.cache_key, checker, log)):
                return result
        on_wait.set(log.wait)
        try:
            models = [self._pool.get(spec) for spec in specs]
            if any(model.tool_kind == "agent" for model in models):
                job = replace(job, workplace=_workplace(prompt, specs, inputs, row.run_id))
            async with recorded_tools(prompt, log) as tools:
                recorder = CallRecorder(log, inputs.scope)
                won = await obtain(replace(job, tools=tools), models, recorder)
                return checker.result(won.verdict)
        except ModelSetupError as error:
            raise FatalError(str(error)) from None
        except (RejectedError, ModelError) as error:
            raise TaskError(str(error)) from None

    def _cache_key(self, job: Job, specs: Sequence[ModelSpec], inputs: TaskInputs) -> str:
        return digest(
            job.system,
            job.prompt,
            [(example.input, example.output.text) for example in job.examples],
            job.decoding,
            job.contract and fingerprint_of(job.contract),
            [spec.to_data() for spec in specs],
            self._settings.base_url or self._settings.environment_base_url,
            variables(inputs),
            inputs.step.cwd and str(working_folder(inputs)),
        )

    async def _reuse(self, key: str, checker: StepChecker, log: TryLog) -> Accepted | None:
        earlier = self._journal.cached(key)
        if earlier is None or earlier.value is None:
            return None
        row = log.begin("cached", name=earlier.run_id)
        is_text = earlier.format == "text"
        row.reply = (
            exact_value(earlier.value, None) if is_text else earlier.document or earlier.value
        )
        verdict = await checker.check_row(earlier)
        log.end(row, "accepted" if verdict.ok else "rejected", verdict)
        return checker.result(verdict) if verdict.ok else None


def _workplace(
    prompt: Prompt, specs: Sequence[ModelSpec], inputs: TaskInputs, run_id: str
) -> Workplace:
    """Only for a backend that is a program, since it writes the step's inputs to disk."""
    folder = working_folder(inputs)
    try:
        if not folder.is_dir():
            raise TaskError(f"the working folder {folder} does not exist; correct `cwd`")
        return Workplace(
            folder=folder,
            env=task_variables(inputs, run_id),
            tools=prompt.grants(specs),
            unrestricted=prompt.unrestricted,
        )
    except OSError as error:
        raise TaskError(f"the model's program could not be started: {error}") from None


def _job(prompt: Prompt, inputs: TaskInputs, checker: StepChecker) -> Job:
    names, step = inputs.names, inputs.step
    return Job(
        prompt="\n\n".join(
            [render_prompt(prompt, names), *inputs.shared.required_documents(prompt)]
        ),
        system=prompt.system.render(names).rstrip("\n") if prompt.system else None,
        contract=step.contract,
        checks=[checker.violations],
        quotes=checker.quotes(),
        examples=prompt.examples,
        decoding=prompt.decoding,
        max_retries=prompt.max_retries,
        attempts=step.attempts,
        timeout=step.timeout,
        step=step.id,
        task=str(inputs.path),
    )
