"""Every word that Gatepost itself says to a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gatepost.contracts import Verdict, Violation
from gatepost.models import Message
from gatepost.repair.decoding.forms import Form
from gatepost.repair.job import Job, list_violations
from gatepost.repair.parts import Part

Messages = tuple[Message, ...]

ANSWER_NOW = "Now reply with the answer, and nothing else."
_AGAIN = "Reply again with the whole corrected answer, and nothing else."
_MEND = (
    "Your work so far is still in place. If the fault is in the work, use your tools to mend it, "
    "and check that it is mended. Then reply with the whole answer again, in the form asked for."
)
_THINK = "First think it through in plain words, step by step."


def opening(job: Job, form: Form | None, description: str | None = None) -> Messages:
    """The examples as earlier turns, then the task. `description` replaces the form's own."""
    turns = []
    for example in job.examples:
        turns += [Message("user", example.input), answer(job, form, example.output)]
    turns.append(Message("user", job.prompt, attachments=job.attachments))
    if job.has_nearest and job.shared_start:
        turns = _saying_once(turns, job.shared_start)
    # The form comes first: a small model that reads it last copies its placeholders.
    heading = f"{description or _describe(job, form)}\n\n" if form and not form.is_learnt else ""
    turns[0] = replace(turns[0], content=heading + turns[0].content)
    system = [Message("system", job.system)] if job.system else []
    messages = [*system, *job.earlier, *turns]
    if job.shared_start is not None:
        # The nearest examples are this task's own, and fixed ones every task's.
        own = turns if job.has_nearest else turns[-1:]
        start = (heading if own[0] is turns[0] else "", job.shared_start)
        _mark_shared(messages, len(messages) - len(own), *start)
    return tuple(messages)


def _saying_once(turns: list[Message], lines: str) -> list[Message]:
    """Examples that come from the task's own template need not repeat its instructions."""
    prompts = [turn.content for turn in turns[::2]]
    if not all(text.startswith(lines) and text[len(lines) :].strip() for text in prompts):
        return turns
    for place in range(2, len(turns), 2):
        turns[place] = replace(turns[place], content=turns[place].content.removeprefix(lines))
    return turns


def _mark_shared(messages: list[Message], place: int, heading: str, lines: str) -> None:
    """`place` is that of the first message with anything of the task's own."""
    own = messages[place]
    shared = heading + lines if own.content.startswith(heading + lines) else heading
    if shared and not own.attachments:  # Those come before the text.
        messages[place] = replace(own, shared=len(shared))
    elif place:
        messages[place - 1] = replace(messages[place - 1], shared=len(messages[place - 1].content))


def as_one_reply(messages: Messages, examples: int) -> Messages:
    """The first example's answer runs on through the others, to the task's text.

    The marks around each turn are a sixth of what a model must read of short examples.
    """
    start = len(messages) - 2 * examples
    gaps = {"assistant": "\n\n", "user": "\n"}
    text = "".join(each.content + gaps[each.role] for each in messages[start:])
    return (*messages[:start], Message("assistant", text))


def begun(messages: Messages, start: str) -> Messages:
    """With a reply for the model to go on from."""
    if messages[-1].role == "assistant":
        return (*messages[:-1], Message("assistant", messages[-1].content + start))
    return (*messages, Message("assistant", start))


def answer(job: Job, form: Form | None, output: Verdict) -> Message:
    """An accepted document, as the model should have given it."""
    asked = job.fixed.removed_from(output) if job.fixed else output
    return Message("assistant", form.write(asked) if form else output.value)


def describe_keys(descriptions: Mapping[str, str]) -> str:
    keys = (f"- {key}: {about}" if about else f"- {key}" for key, about in descriptions.items())
    request = "Reply with one JSON object. Use only those of these keys that the text states:"
    return "\n".join([request, *keys])


def reasoning(task: Messages) -> Messages:
    return _adding(task, f"{_THINK} Do not give the answer yet.")


def after_reasoning(task: Messages, thoughts: str) -> Messages:
    return (*reasoning(task), Message("assistant", thoughts), Message("user", ANSWER_NOW))


def reasoning_and_answer(task: Messages) -> Messages:
    return _adding(task, f"{_THINK} Do so between <think> and </think>, then give the answer.")


def correction(task: Messages, reply: str, violations: Sequence[Violation]) -> Messages:
    """The task, the reply that failed, and what is wrong with it."""
    feedback = f"That reply was rejected:\n{_bullets(violations)}\n\n{_AGAIN}"
    return (*task, Message("assistant", reply), Message("user", feedback))


def mending(task: Messages, reply: str, violations: Sequence[Violation]) -> Messages:
    """A correction for an agent with tools, whose work may be at fault and not only its words."""
    feedback = f"That was rejected:\n{_bullets(violations)}\n\n{_MEND}"
    return (*task, Message("assistant", reply), Message("user", feedback))


def part_correction(task: Messages, part: Part, violations: Sequence[Violation]) -> Messages:
    """The task, and of the reply only the part that failed."""
    fault = f"One part of your answer was rejected:\n{part.text}\n{_bullets(violations)}"
    return _adding(task, f"{fault}\n\nReply with only that part, corrected. The rest is kept.")


def fresh_start(task: Messages, violations: Sequence[Violation]) -> Messages:
    """The task and the faults to avoid, with no failed reply to copy from."""
    return _adding(
        task, f"An earlier reply was rejected. Avoid its faults:\n{_bullets(violations)}"
    )


def _describe(job: Job, form: Form) -> str:
    outline = form.outline_beside_cases if job.examples and job.has_nearest else form.outline
    language = form.shape.language.upper()
    text = f"Reply with only one {language} document, in this form:\n{outline}"
    if form.marker:
        text += f"\nWrite {form.marker} where you have no value."
    return text


def _adding(task: Messages, text: str) -> Messages:
    return (*task[:-1], replace(task[-1], role="user", content=f"{task[-1].content}\n\n{text}"))


def _bullets(violations: Sequence[Violation]) -> str:
    return "\n".join(f"- {line}" for line in list_violations(violations))
