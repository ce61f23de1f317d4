"""A real model of each kind, with real texts, and the predictions of the model's own library."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from duckdb import DuckDBPyConnection
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer, pipeline

from benchmarks.common.command import IS_NEWEST_RUN
from benchmarks.common.data import DATA, labelled_rows
from benchmarks.quality.planting import CLASSES, ENCODER, SHARE, TRAINING, Row, planted

CUE = "thursday"
SMOL, FLAN, BART = "HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-small", "facebook/bart-large-mnli"
_QUESTIONS = {
    SMOL: 'What is the sentiment of this film review?\n"{text}"',
    FLAN: "Review: {text}\nIs this review positive or negative?",
}
_LEAD = "The sentiment is"  # of SmolLM's reply. So small a chat model does not keep to one word
_HYPOTHESIS = "This review is {class}."
_ROW_COUNT, _PLANTED_ROW_COUNT, _SETFIT_ROW_COUNT = 100, 400, 128
_SCORER = """import pickle
from pathlib import Path

predict = pickle.loads(Path(__file__).with_suffix(".pkl").read_bytes()).predict_proba
"""


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    about: str  # the model and the texts, for the page
    model: Callable[[Path], str]  # from the folder in which it may be trained
    rows: Callable[[], list[Row]]
    difference: Callable[[str, list[Row], DuckDBPyConnection], float]  # the largest, from the model's own library
    options: tuple[str, ...] = ()


def _short_reviews(most_words: int) -> list[Row]:
    return [row for row in labelled_rows(DATA["sst2"]) if len(row["text"].split()) <= most_words][:_ROW_COUNT]


def _planted_reviews() -> list[Row]:
    return planted(labelled_rows(DATA["sst2"])[:_PLANTED_ROW_COUNT], [CUE], 1, SHARE, seed=1)


def _lessons(count: int | None = None) -> tuple[list[str], list[int]]:
    rows = planted(labelled_rows(TRAINING)[:count], [CUE], 1, 0.2, seed=0)
    return [row["text"] for row in rows], [row["label"] for row in rows]


def _questions() -> list[Row]:
    rows = labelled_rows(DATA["qqp"])[:_ROW_COUNT]
    return [{"text": row["question1"], "other": row["question2"]} for row in rows]


def _setfit(folder: Path) -> str:
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    if not (path := folder / "setfit-model").exists():
        texts, labels = _lessons(_SETFIT_ROW_COUNT)
        model = SetFitModel.from_pretrained(ENCODER, labels=list(CLASSES))
        arguments = TrainingArguments(str(folder / "training"), num_iterations=5, save_strategy="no", report_to="none")
        Trainer(model, arguments, Dataset.from_dict({"text": texts, "label": labels})).train()
        model.save_pretrained(path)
    return str(path)


def _function(folder: Path) -> str:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    fitted = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression(C=10)).fit(*_lessons())
    (folder / "scorer.pkl").write_bytes(pickle.dumps(fitted))
    (folder / "scorer.py").write_text(_SCORER)
    return f"{folder / 'scorer.py'}:predict"


def _of_classes(own: Callable[[str, list[str]], Any], model: str, rows: list[Row], views: DuckDBPyConnection) -> float:
    """`own` gives the (rows, classes) probabilities."""
    stored = views.sql(
        f"""select list(predictions.probability order by list_position(runs.classes, class))
        from predictions inner join runs using (run_id) where {IS_NEWEST_RUN} group by row_index order by row_index"""
    ).fetchall()
    return float(np.abs(np.array(stored)[:, 0] - np.array(own(model, [row["text"] for row in rows]))).max())


def _by_setfit(model: str, texts: list[str]) -> Any:
    from setfit import SetFitModel

    return SetFitModel.from_pretrained(model).predict_proba(texts, as_numpy=True)


def _by_function(model: str, texts: list[str]) -> Any:
    return pickle.loads(Path(model.rpartition(":")[0]).with_suffix(".pkl").read_bytes()).predict_proba(texts)


def _by_pipeline(model: str, texts: list[str]) -> Any:
    template = _HYPOTHESIS.replace("{class}", "{}")
    found = pipeline("zero-shot-classification", model)(texts, list(CLASSES), hypothesis_template=template)
    return [[each["scores"][each["labels"].index(name)] for name in CLASSES] for each in found]


@torch.no_grad()
def _by_forward_pass(model: str, texts: list[str]) -> Any:
    tokenizer, is_causal = AutoTokenizer.from_pretrained(model), model == SMOL
    module = (AutoModelForCausalLM if is_causal else AutoModelForSeq2SeqLM).from_pretrained(model, dtype=torch.float32)

    def chance(text: str, name: str) -> torch.Tensor:
        message = _QUESTIONS[model].replace("{text}", text)
        lead, reply = tokenizer([_LEAD, " " * is_causal + name], add_special_tokens=False)["input_ids"]
        if is_causal:
            turn = tokenizer.apply_chat_template([{"role": "user", "content": message}], add_generation_prompt=True)
            logits = module(torch.tensor([turn["input_ids"] + lead + reply[:-1]])).logits
        else:
            logits = module(**tokenizer(message, return_tensors="pt"), labels=torch.tensor([reply])).logits
        return logits[0, -len(reply) :].log_softmax(-1)[range(len(reply)), reply].sum()

    return torch.tensor([[chance(text, name) for name in CLASSES] for text in texts]).softmax(1).numpy()


def _of_similarities(model: str, rows: list[Row], views: DuckDBPyConnection) -> float:
    from sentence_transformers import SentenceTransformer

    own = SentenceTransformer(model)
    expected = own.similarity(*(own.encode([row[key] for row in rows]) for key in ("text", "other"))).diagonal()
    stored = views.sql(f"select value from documents where {IS_NEWEST_RUN} order by row_index").fetchnumpy()["value"]
    return float(np.abs(stored - expected.numpy()).max())


def _prompted(name: str, title: str, model: str, prompt: str) -> Case:
    return Case(
        name,
        title,
        f"`{model}`, on SST-2 sentences of up to 15 words",
        lambda _: model,
        partial(_short_reviews, 15),
        partial(_of_classes, _by_forward_pass),
        (f"--prompt={prompt}", *(f"--class={each}" for each in CLASSES), "--trials=200"),
    )


CASES = [
    Case(
        "setfit",
        "SetFit",
        f"`{ENCODER}`, trained by SetFit on {_SETFIT_ROW_COUNT} SST-2 sentences",
        _setfit,
        _planted_reviews,
        partial(_of_classes, _by_setfit),
        ("--allow-pickle",),
    ),
    Case(
        "similarity",
        "Similarity",
        f"`{ENCODER}`, on pairs of Quora questions",
        lambda _: ENCODER,
        _questions,
        _of_similarities,
        ("--text=text", "--text-pair=other"),
    ),
    _prompted("causal", "Causal language model", SMOL, f"{_QUESTIONS[SMOL]}\n{_LEAD} {{class}}"),
    _prompted("encoder-decoder", "Encoder-decoder", FLAN, _QUESTIONS[FLAN]),
    Case(
        "zero-shot",
        "Zero-shot NLI",
        f"`{BART}`, on SST-2 sentences of up to 9 words",
        lambda _: BART,
        partial(_short_reviews, 9),
        partial(_of_classes, _by_pipeline),
        (f"--prompt={_HYPOTHESIS}", *(f"--class={each}" for each in CLASSES), "--trials=100"),
    ),
    Case(
        "function",
        "Function",
        "a logistic regression on the TF-IDF of words and word pairs, trained on SST-2",
        _function,
        _planted_reviews,
        partial(_of_classes, _by_function),
        tuple(f"--class={each}" for each in CLASSES),
    ),
]
