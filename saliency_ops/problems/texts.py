"""A text or a pair of texts as tokens: cut to the model's length, or whole and in overlapping windows."""

import math
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from saliency_ops.basics.arrays import Bools, Ints, joined
from saliency_ops.basics.errors import InputError
from saliency_ops.problems.base import Example, Inputs, Removal, TextWindow
from saliency_ops.problems.grouping import Words, group_all_tokens
from saliency_ops.problems.tokenizing import Tokenize, Tokenized, tokenizing
from saliency_ops.problems.words import Word

PLACEHOLDER_IDS = 1 << 30  # ids from here on stand for the placeholders of a redacted text
_LEAST_OVERLAP = 0.25  # of a window's width, so that a phrase that one window cuts is whole in the next
_OWN_WORD = "\N{BOOKMARK}"  # an emoji is a word of its own, whatever stands beside it
PROBES = ["Fine.", "The plot drags at first, but the last hour is well worth the wait!", "I would not go back there."]


@dataclass
class Texts(Inputs):
    tokenizer: Any
    max_length: int
    readout: Literal["first", "last"] | None = "first"
    in_windows: bool = False
    needs_pairs: bool = False
    unpooled_id: int | None = None  # a head that reads the last token passes over these
    tokenize: Tokenize | None = None  # if not the tokenizer's own way
    wording: tuple[str, ...] = ()  # what the model reads besides a text, where its files do not tell

    def __post_init__(self) -> None:
        fillers = self.tokenizer.pad_token_id, self.tokenizer.eos_token_id, self.tokenizer.unk_token_id, 0
        self.pad_id = next(each for each in fillers if each is not None)
        self._mask_id = self.tokenizer.mask_token_id
        self._tokenize = self.tokenize or tokenizing(self.tokenizer)
        self._cuts_left = self.tokenizer.truncation_side == "left"
        self._takes_types = "token_type_ids" in self.tokenizer.model_input_names

    @property
    def least_length(self) -> int:
        """Room for the special positions, and for one token of each text."""
        (example,) = replace(self, max_length=sys.maxsize).encode(self.probes()[:1])
        return int(np.count_nonzero(~example.content)) + len(example.texts)

    def probes(self) -> list[Any]:
        return [("How was it?", text) for text in PROBES] if self.needs_pairs else list(PROBES)

    def encode(self, rows: Sequence[str | tuple[str, str]]) -> list[Example]:
        texts = [(row,) if isinstance(row, str) else tuple(row) for row in rows]
        return [self._fitted(self._whole(each)) for each in self._tokenize(texts)]

    def _whole(self, tokenized: Tokenized) -> Example:
        inputs, owners = {"input_ids": tokenized.ids}, tokenized.owners
        if self._takes_types and (len(tokenized.texts) > 1 or tokenized.type_ids.any()):
            inputs["token_type_ids"] = tokenized.type_ids
        segments = np.maximum.accumulate(np.maximum(owners, 0))  # a special token goes with the text before it
        return Example(inputs, owners >= 0, self._readout(inputs), tokenized.texts, segments, tokenized.offsets)

    def _readout(self, inputs: Mapping[str, NDArray[Any]]) -> int | None:
        if self.readout == "last":
            return int(np.flatnonzero(inputs["input_ids"] != self.unpooled_id).max(initial=0))
        return 0 if self.readout else None

    def _fitted(self, whole: Example) -> Example:
        """Make an example that is too long fit the model, by cutting it or by splitting it into windows."""
        if len(whole) <= self.max_length:
            return whole
        specials = np.flatnonzero(~whole.content)
        texts = [np.flatnonzero(whole.content & (whole.segments == each)) for each in range(len(whole.texts))]
        *shorter, longer = sorted(texts, key=len)
        room, width = self._rooms(whole, shorter, longer)
        fixed = np.concatenate([specials, *(self._cut(text, room) for text in shorter)])
        if not self.in_windows or len(longer) <= width:
            return self._part(whole, np.union1d(fixed, self._cut(longer, width)))
        stride = max(1, int(width * (1 - _LEAST_OVERLAP)))
        last_start = len(longer) - width
        starts = np.linspace(0, last_start, math.ceil(last_start / stride) + 1).round().astype(int)
        read = np.union1d(fixed, longer)
        spans = [np.union1d(fixed, longer[start : start + width]) for start in starts]
        windows = [TextWindow(self._part(whole, span), np.searchsorted(read, span)) for span in spans]
        return replace(self._part(whole, read), windows=tuple(windows))

    def _rooms(self, whole: Example, shorter: Sequence[Ints], longer: Ints) -> tuple[int, int]:
        """The most tokens of a pair's shorter text, and of the longer or only one."""
        special_count, text_count = int(np.count_nonzero(~whole.content)), len(whole.texts)
        if (room := self.max_length - special_count) < text_count:
            raise InputError(f"--max-length must be at least {special_count + text_count} for pairs of texts.")
        # As the tokenizer itself cuts a pair: the shorter text keeps up to half the room, and the longer gets the rest.
        return room // 2, room - sum(min(len(text), room // 2) for text in shorter)

    def _cut(self, positions: Ints, count: int) -> Ints:
        return positions[-count:] if self._cuts_left else positions[:count]

    def _part(self, whole: Example, positions: Ints) -> Example:
        assert whole.segments is not None and whole.offsets is not None
        inputs = {name: values[positions] for name, values in whole.inputs.items()}
        return Example(
            inputs,
            whole.content[positions],
            self._readout(inputs),
            whole.texts,
            whole.segments[positions],
            whole.offsets[positions],
            unread_count=len(whole) - len(positions),
        )

    def overwritten(self, example: Example, removed: Bools, removal: Removal) -> Mapping[str, NDArray[Any]]:
        if removal is Removal.MASK and self._mask_id is None:
            raise InputError("Its tokenizer has no mask token, so use removal=hide or removal=pad.")
        filler = self.pad_id if removal is Removal.PAD or self._mask_id is None else self._mask_id
        return {**example.inputs, "input_ids": np.where(removed, filler, example.inputs["input_ids"])}

    def tokens(self, example: Example) -> list[str]:
        """The vocabulary's own spelling of each position."""
        return list(self.tokenizer.convert_ids_to_tokens(example.inputs["input_ids"].tolist()))

    def words(self, example: Example) -> list[Word]:
        return self.all_words([example]).listed()

    def all_words(self, examples: Sequence[Example]) -> Words:
        """The words of the examples' texts, which are numbered through. One call for many costs far less than many."""
        texts, lengths = [text for each in examples for text in each.texts], list(map(len, examples))
        content = np.flatnonzero(np.concatenate([each.content for each in examples]))
        own = np.arange(len(examples)).repeat(lengths)[content]
        positions = content - np.cumsum([0, *lengths])[own]
        owners = np.cumsum([0, *(len(each.texts) for each in examples)])[own]
        owners += joined(each.segments for each in examples)[content]
        offsets = joined(each.offsets for each in examples)[content]
        ids = joined(each.inputs["input_ids"] for each in examples)[content]
        is_added = np.isin(ids, self._tokenize.added_ids) | (ids >= PLACEHOLDER_IDS)
        for owner, added in groupby(np.flatnonzero(is_added), key=owners.__getitem__):
            texts[owner] = _set_apart(texts[owner], offsets[list(added)])
        return group_all_tokens(texts, owners, positions, offsets)

    def read_spans(self, example: Example) -> list[tuple[int, int]]:
        """For each of the example's texts, the characters that are left after any cut."""
        assert example.offsets is not None
        spans = [(0, len(text)) for text in example.texts]
        for whole in self._tokenize([example.texts] if example.is_truncated else []):
            for segment, text in enumerate(example.texts):
                kept = example.offsets[example.content & (example.segments == segment)]
                if len(kept) < np.count_nonzero(whole.owners == segment):
                    spans[segment] = (int(kept[0, 0]), len(text)) if self._cuts_left else (0, int(kept[-1, 1]))
        return spans


def _set_apart(text: str, spans: Ints) -> str:
    """Overwrite the spans of added tokens such as [E1], so that each becomes a word apart from its neighbours."""
    pieces, done = [], 0
    for start, end in spans.tolist():
        pieces += [text[done:start], re.sub(r"\S", _OWN_WORD, text[start:end])]
        done = end
    return "".join([*pieces, text[done:]])
