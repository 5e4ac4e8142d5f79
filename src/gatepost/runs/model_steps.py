"""Performing a `prompt` step."""

from collections.abc import Sequence
from dataclasses import replace

from gatepost._digest import digest
from gatepost._errors import ModelError
from gatepost.contracts import fingerprint_of
from gatepost.models import ModelPool, ModelSetupError, ModelSpec, Workplace, on_wait
from gatepost.repair import Job, RejectedError, obtain
from gatepost.runs.choices import Choices
from gatepost.runs.failures import FatalError, TaskError
from gatepost.runs.gate import Gate, Result, enveloped
from gatepost.runs.journal import Journal
from gatepost.runs.rows import TaskRow
from gatepost.runs.scripts import task_variables, variables, working_folder
from gatepost.runs.sight import Sight
from gatepost.runs.tool_calls import recorded_tools
from gatepost.runs.tries import CallRecorder, TryLog
from gatepost.runs.values import exact_value
from gatepost.workflows import Prompt


class ModelSteps:
    def __init__(self, journal: Journal, choices: Choices, pool: ModelPool) -> None:
        self._journal = journal
        self._choices = choices
        self._pool = pool

    async def run(
        self, prompt: Prompt, sight: Sight, gate: Gate, log: TryLog, row: TaskRow
    ) -> Result:
        result = await self._obtain(prompt, sight, gate, log, row)
        if sight.step.envelope is None:
            return result
        # The accepted try's tokens are not on disk yet.
        spent, last = self._journal.spent(row.run_id, row.path), log.accepted
        assert last
        tokens = spent.input_tokens + last.input_tokens, spent.output_tokens + last.output_tokens
        return enveloped(sight.step, result, *tokens)

    async def _obtain(
        self, prompt: Prompt, sight: Sight, gate: Gate, log: TryLog, row: TaskRow
    ) -> Result:
        job = _job(prompt, sight, gate)
        specs = self._choices.chain(prompt, (scope.workflow for scope in sight.scope.outwards()))
        if prompt.cache:
            # A loop that asks the same again wants another answer, and so does a fork.
            rounds = [path.round for path in (sight.path, *sight.path.ancestors()) if path.round]
            row.cache_key = digest(self._cache_key(job, specs, sight), [n for n in rounds if n > 1])
            is_fork = self._journal.find_run(row.run_id).forked_from
            if not is_fork and (result := await self._reuse(row.cache_key, gate, log)):
                return result
        on_wait.set(log.wait)
        try:
            models = [self._pool.get(spec) for spec in specs]
            if any(model.tool_kind == "agent" for model in models):
                job = replace(job, workplace=_workplace(prompt, specs, sight, row.run_id))
            async with recorded_tools(prompt, log) as tools:
                recorder = CallRecorder(log, sight.scope)
                return gate.result(await obtain(replace(job, tools=tools), models, recorder))
        except ModelSetupError as error:
            raise FatalError(str(error)) from None
        except (RejectedError, ModelError) as error:
            raise TaskError(str(error)) from None

    def _cache_key(self, job: Job, specs: Sequence[ModelSpec], sight: Sight) -> str:
        return digest(
            job.system,
            job.prompt,
            [(example.input, example.output.text) for example in job.examples],
            job.decoding,
            job.contract and fingerprint_of(job.contract),
            [spec.to_data() for spec in specs],
            self._choices.base_url or self._choices.environment_base_url,
            variables(sight),
            sight.step.cwd and str(working_folder(sight)),
        )

    async def _reuse(self, key: str, gate: Gate, log: TryLog) -> Result | None:
        earlier = self._journal.cached(key)
        if earlier is None or earlier.value is None:
            return None
        row = log.begin()
        row.decoding = f"cached from run {earlier.run_id}"
        is_text = earlier.format == "text"
        row.reply = (
            exact_value(earlier.value, None) if is_text else earlier.document or earlier.value
        )
        verdict = await gate.check_row(earlier)
        log.end(row, "accepted" if verdict.ok else "rejected", verdict)
        return gate.result(verdict) if verdict.ok else None


def _workplace(prompt: Prompt, specs: Sequence[ModelSpec], sight: Sight, run_id: str) -> Workplace:
    """Only for a backend that is a program, since it writes the step's inputs to disk."""
    folder = working_folder(sight)
    try:
        if not folder.is_dir():
            raise TaskError(f"the working folder {folder} does not exist; correct `cwd`")
        return Workplace(
            folder=folder,
            env=task_variables(sight, run_id),
            tools=prompt.grants(specs),
            unrestricted=prompt.unrestricted,
        )
    except OSError as error:
        raise TaskError(f"the model's program could not be started: {error}") from None


def _job(prompt: Prompt, sight: Sight, gate: Gate) -> Job:
    names, step = sight.names, sight.step
    return Job(
        prompt="\n\n".join([prompt.render(names), *sight.shared.attachments(prompt)]),
        system=prompt.system.render(names).rstrip("\n") if prompt.system else None,
        contract=step.contract,
        checks=[gate.violations],
        quotes=gate.quotes(),
        examples=prompt.examples,
        decoding=prompt.decoding,
        max_retries=prompt.max_retries,
        attempts=step.attempts,
        timeout=step.timeout,
        step=step.id,
        task=str(sight.path),
    )
