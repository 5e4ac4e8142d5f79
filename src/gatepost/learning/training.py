"""Training a LoRA adapter with transformers and peft, and merging it into the weights."""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from jinja2 import TemplateError

from gatepost._errors import UsageError

Lesson = list[dict[str, str]]
"""A conversation whose last message is the answer to learn."""

_LONGEST_LESSON = 2048
"""Tokens. Also the most in one batch, which is what bounds the memory."""
_BATCH = 4
_UPDATES = 270
"""About how many suit a few hundred cases. The number of epochs follows from it."""
_EPOCHS = range(2, 11)
_RANK = 32
_LEARNING_RATE = 1e-3
_UPDATES_BETWEEN_SAVES = 10
_SECONDS_BETWEEN_LINES = 10
_NOT_LEARNT = -100


class Training:
    """Raises `UsageError` as it is made, if the base model or a lesson cannot be used."""

    def __init__(self, base: Path, lessons: Sequence[Lesson], epochs: int | None) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._base = base
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(base)
            self._rows = [self._tokenized(lesson) for lesson in lessons]
        except (OSError, ValueError, TemplateError) as error:
            cause = " ".join(str(error).split())[:200]
            raise UsageError(f"this is no chat model to learn on: {cause}", file=base) from None
        updates_an_epoch = math.ceil(len(lessons) / _BATCH)
        fitting = round(_UPDATES / updates_an_epoch)
        self.epochs = epochs or min(max(fitting, _EPOCHS[0]), _EPOCHS[-1])

    def _tokenized(self, lesson: Lesson) -> dict[str, list[int]]:
        """Only the answer and its end are learnt. The prompt is tokenized as it will be in use."""
        tokenizer, (*asked, answer) = self._tokenizer, lesson
        prompt = tokenizer.apply_chat_template(asked, add_generation_prompt=True, tokenize=False)
        whole = tokenizer.apply_chat_template(lesson, tokenize=False)
        ending = whole.rpartition(answer["content"])[2].rstrip() or tokenizer.eos_token
        given, said = (
            tokenizer.encode(text, add_special_tokens=False)
            for text in (prompt, answer["content"] + ending)
        )
        if len(given) + len(said) > _LONGEST_LESSON:
            raise UsageError(
                f"a case has {len(given) + len(said):,} tokens, and learning takes at most "
                f"{_LONGEST_LESSON:,}; shorten or remove the one whose prompt ends "
                f'"{asked[-1]["content"][-60:]}"'
            )
        return {"input_ids": given + said, "labels": [_NOT_LEARNT] * len(given) + said}

    def run(self, scratch: Path, out: Path, say: Callable[[str], None]) -> None:
        """Goes on from what an earlier call left in `scratch`, and writes the weights to `out`."""
        transformers.set_seed(0)
        model = transformers.AutoModelForCausalLM.from_pretrained(self._base, dtype=torch.float32)
        adapter = peft.LoraConfig(
            r=_RANK, lora_alpha=_RANK, target_modules="all-linear", task_type="CAUSAL_LM"
        )
        model = peft.get_peft_model(model, adapter)
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        trainer = transformers.Trainer(
            model=model,
            args=self._arguments(scratch),
            train_dataset=self._rows,
            data_collator=transformers.DataCollatorForSeq2Seq(self._tokenizer),
            callbacks=[_Progress(say)],
        )
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train(resume_from_checkpoint=_last_whole_checkpoint(scratch))
        model.merge_and_unload().to(torch.float16).save_pretrained(out)

    def _arguments(self, scratch: Path) -> Any:
        longest = max(len(row["input_ids"]) for row in self._rows)
        at_once = next(size for size in (_BATCH, 2, 1) if size * longest <= _LONGEST_LESSON)
        return transformers.TrainingArguments(
            output_dir=scratch,
            num_train_epochs=self.epochs,
            per_device_train_batch_size=at_once,
            gradient_accumulation_steps=_BATCH // at_once,
            learning_rate=_LEARNING_RATE,
            warmup_steps=0.05,
            activation_checkpointing=at_once * longest > _LONGEST_LESSON // 2,
            save_steps=_UPDATES_BETWEEN_SAVES,
            save_total_limit=2,
            logging_steps=_UPDATES_BETWEEN_SAVES,
            disable_tqdm=True,
            report_to="none",
            dataloader_pin_memory=torch.cuda.is_available(),
        )


def _last_whole_checkpoint(scratch: Path) -> str | None:
    """The trainer writes its state last, so a kill while it saves leaves a folder without one."""
    states = [file for file in scratch.glob("*/trainer_state.json") if file.stat().st_size]
    folders = sorted((file.parent for file in states), key=lambda f: int(f.name.split("-")[-1]))
    return str(folders[-1]) if folders else None


class _Progress(transformers.TrainerCallback):  # type: ignore[misc]
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._first, self._began, self._said = state.global_step, time.monotonic(), 0.0
        going_on = f", going on from update {self._first}" if self._first else ""
        self._say(f"training on the {'CPU' if args.device.type == 'cpu' else 'GPU'}{going_on}")

    def on_log(self, args: Any, state: Any, control: Any, logs: Any, **_: Any) -> None:
        now, done = time.monotonic(), state.global_step - self._first
        if "loss" in logs and now - self._said > _SECONDS_BETWEEN_LINES:
            self._said = now
            left = (now - self._began) / done * (state.max_steps - state.global_step)
            self._say(
                f"update {state.global_step} of {state.max_steps}: loss {logs['loss']:.3f}, "
                f"about {math.ceil(left / 60)} min left"
            )
