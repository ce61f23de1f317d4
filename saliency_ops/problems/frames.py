"""A prompt as a frame around a user's text. The model reads both, and only the text is scored or hidden."""

import re
import secrets
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from tokenizers import AddedToken

from saliency_ops.basics.errors import InputError
from saliency_ops.problems.tokenizing import Tokenized, tokenizing

TEXT, TEXT_PAIR, CLASS = "{text}", "{text_pair}", "{class}"
_FIELD = re.compile(r"(\{text(?:_pair)?\})")


@dataclass(frozen=True)
class Frame:
    pieces: tuple[str, ...]  # before, between and after the texts
    is_whole: bool = False  # it spells out its special tokens, as a chat template does, so the tokenizer adds none
    trims: tuple[bool, bool] = False, False  # whether white space is taken off the first text's start, the last's end


def pieces_of(prompt: str) -> tuple[str, ...]:
    """What lies around {text}, and {text_pair} if it has one. Other braces are text."""
    # A shell leaves \n as two characters.
    parts = _FIELD.split(prompt if "\n" in prompt else prompt.replace("\\n", "\n"))
    if parts[1::2] not in ([TEXT], [TEXT, TEXT_PAIR]):
        raise InputError(f"--prompt must hold {TEXT} once, where the text goes, and for a pair {TEXT_PAIR} after it.")
    return tuple(parts[::2])


class Framing:
    """Tokenises texts within their frame, as one string, since a token may span the edge between the two."""

    def __init__(self, tokenizer: Any, frame: Frame) -> None:
        self._frame, self._pieces = frame, frame.pieces
        self._real_ids: dict[int, int] = {}
        markers = {
            token_id: token
            for token_id, token in tokenizer.added_tokens_decoder.items()
            if token.special and any(token.content in piece for piece in frame.pieces)
        }
        # The frame's special tokens get secret spellings, so that those typed in a text can stay text.
        tokenizer = deepcopy(tokenizer) if markers else tokenizer
        for token_id, token in sorted(markers.items(), key=lambda each: -len(each[1].content)):
            secret = secrets.token_hex(16)
            habits = {name: getattr(token, name) for name in ("lstrip", "rstrip", "normalized")}
            tokenizer.add_tokens([AddedToken(secret, **habits)])
            self._real_ids[tokenizer.convert_tokens_to_ids(secret)] = token_id
            self._pieces = tuple(piece.replace(token.content, secret) for piece in self._pieces)
        self._tokenize = tokenizing(tokenizer)
        self.added_ids = self._tokenize.added_ids

    def __call__(self, rows: Iterable[tuple[str, ...]]) -> Iterator[Tokenized]:
        rows = list(rows)
        filled = list(map(self._filled, rows))
        wholes = self._tokenize((whole,) for whole, _ in filled)
        for texts, (_, places), whole in zip(rows, filled, wholes, strict=True):
            owners, offsets = np.full_like(whole.owners, -1), np.zeros_like(whole.offsets)
            for owner, (start, end, shift) in enumerate(places):
                is_own = (whole.owners >= 0) & (whole.offsets[:, 0] < end) & (whole.offsets[:, 1] > start)
                owners[is_own], offsets[is_own] = owner, whole.offsets[is_own].clip(start, end) - shift
            for secret_id, real_id in self._real_ids.items():
                is_marker = whole.ids == secret_id  # it may have taken in the white space of the text beside it
                whole.ids[is_marker], owners[is_marker], offsets[is_marker] = real_id, -1, 0
            kept = whole.owners >= 0 if self._frame.is_whole else slice(None)
            yield Tokenized(texts, whole.ids[kept], whole.type_ids[kept], owners[kept], offsets[kept])

    def _filled(self, texts: tuple[str, ...]) -> tuple[str, list[tuple[int, int, int]]]:
        """The whole string. For each text: its start and end there, and where its own first character would be."""
        if len(texts) != len(self._pieces) - 1:
            raise InputError(
                f"The prompt has {TEXT_PAIR}, so each row needs a second text. Name it with --text-pair."
                if len(texts) == 1
                else f"The rows are pairs of texts, so --prompt needs {TEXT_PAIR} too."
            )
        (whole, *afters), places = self._pieces, []
        trims_start, trims_end = self._frame.trims
        for index, (text, after) in enumerate(zip(texts, afters, strict=True)):
            shown = text.lstrip() if trims_start and index == 0 else text
            shift = len(whole) - (len(text) - len(shown))
            shown = shown.rstrip() if trims_end and index == len(texts) - 1 else shown
            places.append((len(whole), len(whole) + len(shown), shift))
            whole += shown + after
        return whole, places
