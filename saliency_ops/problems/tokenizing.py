"""Turn whole texts into token ids and character offsets, and correct the known faults of tokenizers."""

import json
from collections.abc import Iterable, Iterator, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Protocol

import numpy as np
import regex
from tokenizers import Tokenizer
from tokenizers.models import Unigram

from saliency_ops.basics.arrays import Bools, Ints
from saliency_ops.problems.aligning import aligned

_CHARACTERS_PER_CALL = 250_000  # a tokenizer takes a hundred bytes or more for each
_CONTROL_CHARACTERS = [chr(code) for code in (*range(0x20), *range(0x7F, 0xA0))]
_LETTERS_AND_MARKS = regex.compile(r"[\p{L}\p{M}]+")


@dataclass(frozen=True)
class Tokenized:
    """A text or a pair, with its special tokens. The arrays have an item per position."""

    texts: tuple[str, ...]
    ids: Ints
    type_ids: Ints
    owners: Ints  # which of the texts it comes from, or -1 for a special token
    offsets: Ints  # (positions, 2)

    def __getitem__(self, kept: slice) -> "Tokenized":
        return Tokenized(self.texts, self.ids[kept], self.type_ids[kept], self.owners[kept], self.offsets[kept])


class Tokenize(Protocol):
    @property
    def added_ids(self) -> Sequence[int]:
        """Those of `added_markers`."""

    def __call__(self, rows: Iterable[tuple[str, ...]]) -> Iterator[Tokenized]: ...


def tokenizing(tokenizer: Any) -> Tokenize:
    return Tokenizing(tokenizer) if tokenizer.is_fast else SlowTokenizing(tokenizer)


def added_markers(tokenizer: Any) -> list[str]:
    """The special tokens that the model's owner added for texts to hold, such as [E1]. Each is read as its own token.

    The other special tokens are the architecture's, and typed in a text they stay text: those with a role such as
    sep_token, those that the tokenizer puts around a text, and those of its chat template.
    """
    if tokenizer.split_special_tokens:  # then the tokenizer itself reads them all as text
        return []
    special = {token.content for token in tokenizer.added_tokens_decoder.values() if token.special}
    around = tokenizer.convert_ids_to_tokens([*tokenizer("")["input_ids"], *tokenizer([""], [""])["input_ids"][0]])
    others = special.union(tokenizer.all_special_tokens).difference(tokenizer.special_tokens_map.values(), around)
    template = str(tokenizer.chat_template or "")
    return sorted(token for token in others if token not in template)


class SlowTokenizing:
    """For a tokenizer that is written in Python, and gives no offsets."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self.added_ids: list[int] = tokenizer.convert_tokens_to_ids(added_markers(tokenizer))
        self._marker_ids = list(set(tokenizer.all_special_ids) - set(self.added_ids))

    def __call__(self, rows: Iterable[tuple[str, ...]]) -> Iterator[Tokenized]:
        return map(self._tokenized, rows)

    def _tokenized(self, texts: tuple[str, ...]) -> Tokenized:
        tokenizer = self._tokenizer
        encoded = tokenizer(*texts, return_special_tokens_mask=True, return_token_type_ids=True, verbose=False)
        ids, type_ids = (np.array(encoded[name], np.int64) for name in ("input_ids", "token_type_ids"))
        tokens, is_text = [tokenizer.tokenize(text) for text in texts], np.equal(encoded["special_tokens_mask"], 0)
        owners, offsets = np.full(len(ids), -1), np.zeros((len(ids), 2), np.int64)
        owners[is_text] = np.arange(len(texts)).repeat(list(map(len, tokens)))
        offsets[is_text] = np.concatenate(list(map(aligned, texts, tokens)))
        if tokenizer.unk_token_id is not None:  # a "</s>" typed in a text must not steer the model
            ids[is_text & np.isin(ids, self._marker_ids)] = tokenizer.unk_token_id
        return Tokenized(texts, ids, type_ids if len(type_ids) == len(ids) else np.zeros_like(ids), owners, offsets)


class Tokenizing:
    def __init__(self, tokenizer: Any) -> None:
        added = added_markers(tokenizer)
        self.added_ids: list[int] = tokenizer.convert_tokens_to_ids(added)
        self._tokenizer = _keeping_whole(tokenizer, set(added)) if added else tokenizer
        self._marker_ids = list(set(tokenizer.all_special_ids) - {tokenizer.unk_token_id, *self.added_ids})
        self._is_marker = np.isin(np.arange(max(self._marker_ids, default=0) + 2), self._marker_ids)  # by id
        self._dropped = _dropped_characters(tokenizer.backend_tokenizer.normalizer)

    def __call__(self, rows: Iterable[tuple[str, ...]]) -> Iterator[Tokenized]:
        for some in _in_calls(rows):
            yield from map(self._mended, _tokenize(self._tokenizer, some))

    def _mended(self, tokenized: Tokenized) -> Tokenized:
        tokenizer, typed = self._tokenizer, self._typed_markers(tokenized)
        # A "[SEP]" or "</s>" typed in a text is text, and must not steer the model.
        if typed.any() and isinstance(tokenizer.backend_tokenizer.model, Unigram):
            tokenizer = self._without_marker_pieces
            (tokenized,) = _tokenize(tokenizer, [tokenized.texts])
            typed = self._typed_markers(tokenized)
        if any(each in text for text in tokenized.texts if not text.isprintable() for each in self._dropped):
            _realign(tokenized, tokenizer, self._dropped)
        if typed.any() and tokenizer.unk_token_id is not None:
            tokenized.ids[typed] = tokenizer.unk_token_id
        return tokenized

    def _typed_markers(self, tokenized: Tokenized) -> Bools:
        return self._is_marker.take(tokenized.ids, mode="clip") & (tokenized.owners >= 0)

    @cached_property
    def _without_marker_pieces(self) -> Any:
        """SentencePiece keeps its special tokens among its pieces, so it finds them even when told to split them."""
        tokenizer, markers = deepcopy(self._tokenizer), set(self._marker_ids)
        model = json.loads(tokenizer.backend_tokenizer.to_str())["model"]
        pieces = [  # spaces have become ▁ by the time that pieces are matched, so one with a space never is
            (f" {piece}" if index in markers else piece, score) for index, (piece, score) in enumerate(model["vocab"])
        ]
        tokenizer.backend_tokenizer.model = Unigram(pieces, model["unk_id"], model["byte_fallback"])
        return tokenizer


def _keeping_whole(tokenizer: Any, markers: set[str]) -> Any:
    """A copy in which the markers are ordinary added tokens, so that splitting the special ones leaves them whole."""
    state = json.loads(tokenizer.backend_tokenizer.to_str())
    for token in state["added_tokens"]:
        if token["content"] in markers:
            token["special"] = False
    changed = copy(tokenizer)
    changed._tokenizer = Tokenizer.from_str(json.dumps(state))  # backend_tokenizer has no setter
    return changed


def _in_calls(rows: Iterable[tuple[str, ...]]) -> Iterator[list[tuple[str, ...]]]:
    """The rows in order, as many at a time as fit the limit. A longer one goes alone."""
    some, total = list[tuple[str, ...]](), 0
    for texts in rows:
        size = sum(map(len, texts))
        if some and total + size > _CHARACTERS_PER_CALL:
            yield some
            some, total = [], 0
        some.append(texts)
        total += size
    if some:
        yield some


def _tokenize(tokenizer: Any, rows: list[tuple[str, ...]]) -> list[Tokenized]:
    unwanted = {"return_attention_mask": False, "return_token_type_ids": False}  # as lists: the encodings hold them
    batch = tokenizer(*map(list, zip(*rows, strict=True)), split_special_tokens=True, verbose=False, **unwanted)
    return [_as_arrays(*each) for each in zip(rows, batch.encodings, strict=True)]


def _as_arrays(texts: tuple[str, ...], encoding: Any) -> Tokenized:
    owners = np.array([-1 if each is None else each for each in encoding.sequence_ids], np.int64)
    offsets = np.fromiter(chain.from_iterable(encoding.offsets), np.int64).reshape(-1, 2)
    for owner, text in enumerate(texts):
        if not text.isascii():
            offsets[owners == owner, 1] = _whole_ends(text, *offsets[owners == owner].T)
    return Tokenized(texts, np.array(encoding.ids, np.int64), np.array(encoding.type_ids, np.int64), owners, offsets)


def _dropped_characters(normalizer: Any) -> list[str]:
    if normalizer is None:
        return []
    return [each for each in _CONTROL_CHARACTERS if normalizer.normalize_str(f"a{each}a") == "aa"]


def _realign(tokenized: Tokenized, tokenizer: Any, dropped: list[str]) -> None:
    """Take the offsets from the texts without the dropped characters, if that leaves the tokens as they are.

    SentencePiece's normaliser loses count of such a character at the start of a text, which shifts every offset.
    """
    codes = list(map(ord, dropped))
    (clean,) = _tokenize(tokenizer, [tuple(text.translate(dict.fromkeys(codes)) for text in tokenized.texts)])
    if not np.array_equal(clean.ids, tokenized.ids):
        return
    for owner, text in enumerate(tokenized.texts):
        is_kept = ~np.isin(np.frombuffer(text.encode("utf-32-le"), "<u4"), codes)
        places, own = np.append(np.flatnonzero(is_kept), len(text)), clean.owners == owner
        starts, ends = clean.offsets[own].T
        tokenized.offsets[own, 0] = places[starts]
        tokenized.offsets[own, 1] = np.where(starts < ends, places[ends - 1] + 1, places[starts])


def _whole_ends(text: str, starts: Ints, ends: Ints) -> Ints:
    """Each token's end, moved past the letters and marks after it that are in no token.

    Where a normaliser makes one character of several, such as é of e and its accent or a Hangul syllable of its
    letters, the tokenizer's offsets cover only the first.
    """
    following = np.searchsorted(starts, ends)
    limits = np.append(starts, len(text))[following]
    is_before_gap = (starts < ends) & (ends < limits) & (ends == np.maximum.accumulate(ends)[following - 1])
    moved = ends.copy()
    for index in np.flatnonzero(is_before_gap).tolist():
        if rest := _LETTERS_AND_MARKS.match(text, int(ends[index]), int(limits[index])):
            moved[index] = rest.end()
    return moved
