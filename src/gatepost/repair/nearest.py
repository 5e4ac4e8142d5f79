"""Choosing, among many worked examples, those most like the task at hand."""

from collections.abc import Callable, Sequence
from os.path import commonprefix
from typing import Any

from gatepost.repair.examples import Example

_GRAM = 4
"""Runs of letters match across word forms and misspellings, in any language."""
_COMPARED_CHARACTERS = 2000


class ExampleIndex:
    """A BM25 index of the examples' prompts, built when it is first asked."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = examples
        prompts = [example.input for example in examples]
        # What the template puts around every case tells none from another.
        self._before = _shared_start(prompts)
        self._after = _shared_start([text[::-1] for text in prompts])[::-1]
        self._index: Any = None

    def nearest(self, prompt: str, count: int, is_barred: Callable[[int], bool]) -> list[Example]:
        """The nearest comes last, where a model heeds it most. `is_barred` gets an index."""
        if not self._examples:
            return []
        if self._index is None:
            import bm25s

            self._index = bm25s.BM25()
            self._index.index([self._grams(e.input) for e in self._examples], show_progress=False)
        chosen: list[Example] = []
        for index in (-self._index.get_scores(self._grams(prompt))).argsort(kind="stable"):
            if len(chosen) == count:
                break
            if not is_barred(index):
                chosen.append(self._examples[index])
        return chosen[::-1]

    def _grams(self, prompt: str) -> list[str]:
        own = prompt.removeprefix(self._before).removesuffix(self._after)
        text = f" {' '.join(own[:_COMPARED_CHARACTERS].casefold().split())} ".ljust(_GRAM)
        return [text[start : start + _GRAM] for start in range(len(text) - _GRAM + 1)]


def _shared_start(texts: list[str]) -> str:
    """In whole words."""
    return commonprefix(texts).rpartition(" ")[0]  # noqa: RUF071 (these are no paths)
