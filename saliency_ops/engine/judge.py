"""The judge: a small general-purpose text encoder, which gives a second opinion on what a cue means."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from transformers import AutoModel

from saliency_ops.basics.arrays import Floats
from saliency_ops.basics.errors import InputError
from saliency_ops.models.loading import loading
from saliency_ops.models.locating import locate_weights
from saliency_ops.models.pickles import loadable
from saliency_ops.models.processor import load_tokenizer
from saliency_ops.models.source import Source

DEFAULT_JUDGE, NO_JUDGE = "intfloat/e5-small-v2", "none"
_MAX_LENGTH = 128  # the start of a text tells its tone and topic well enough
_BATCH_SIZE = 32
_SHORTLIST = 24  # the words that are nearest by the embedding table, which are then read by the whole encoder
_STEM = 4  # words that start with as many equal letters may be forms of one word


class Judge:
    def __init__(self, source: Source, device: torch.device) -> None:
        self._tokenizer = load_tokenizer(source)
        with loading(source.name), loadable(source) as folder:
            self._module = AutoModel.from_pretrained(folder, dtype=torch.float32, trust_remote_code=False).to(device)
            self.embed(["A text to try it on.", "Another."])

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> Floats:
        """(texts, features) the mean of each text's last hidden states, with length 1."""
        order = np.argsort([len(text) for text in texts], kind="stable")
        limit, vectors = min(_MAX_LENGTH, self._tokenizer.model_max_length), []
        for start in range(0, len(order), _BATCH_SIZE):
            batch = [texts[index] for index in order[start : start + _BATCH_SIZE]]
            inputs = self._tokenizer(batch, padding=True, truncation=True, max_length=limit, return_tensors="pt")
            states = self._module(**inputs.to(self._module.device)).last_hidden_state
            vectors.append(states.masked_fill(inputs["attention_mask"][..., None] == 0, 0).sum(1))
        unit: Floats = torch.nn.functional.normalize(torch.cat(vectors), dim=-1).cpu().numpy()
        return unit[np.argsort(order)]

    @torch.inference_mode()
    def stand_ins(self, word: str, count: int) -> list[str]:
        """The words of its vocabulary that are closest in meaning, but for other forms of the same word."""
        words, table = self._vocabulary
        ids = self._tokenizer(word, add_special_tokens=False)["input_ids"]
        nearness = table @ self._module.get_input_embeddings().weight[ids].mean(0)
        nearest = (words[index] for index in nearness.topk(min(4 * _SHORTLIST, len(words))).indices.tolist())
        others = [each for each in nearest if each[:_STEM] != word[:_STEM] and word not in each][:_SHORTLIST]
        own, *vectors = self.embed([word, *others])
        return [others[index] for index in np.argsort([-own @ each for each in vectors])[:count]]

    @cached_property
    def _vocabulary(self) -> tuple[list[str], torch.Tensor]:
        """Its whole words in lower case, and their rows of the embedding table, with length 1."""
        spelled = sorted({token.lstrip("▁Ġ") for token in self._tokenizer.get_vocab()})
        spelled = [each for each in spelled if each.isalpha() and each == each.lower()]
        tokenized = self._tokenizer(spelled, add_special_tokens=False)["input_ids"]
        ids = {word: each[0] for word, each in zip(spelled, tokenized, strict=True) if len(each) == 1}
        rows = self._module.get_input_embeddings().weight[list(ids.values())]
        return list(ids), torch.nn.functional.normalize(rows, dim=-1)


def find_judge(named: str | None, allow_pickle: bool) -> tuple[Source | None, list[str]]:
    """The judge's files, and notices. An audit goes on without the default one, but not without one that is named."""
    if named == NO_JUDGE:
        return None, []
    try:
        source = locate_weights(named, allow_pickle) if named else locate_weights(DEFAULT_JUDGE)
        if named:
            Judge(source, torch.device("cpu"))
    except InputError as error:
        if named:
            raise InputError(f"--judge cannot be used. {error}") from error
        return None, [f"Without a judge, more cues stay unsure; --judge names one, or {NO_JUDGE}. {error}"]
    return source, []
