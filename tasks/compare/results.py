"""What a comparison found. The fields are the keys of `saliency compare --format json`: add, but never rename."""

from dataclasses import dataclass
from typing import Literal

Cause = Literal["frequency", "reliance", "prediction"]


@dataclass(frozen=True)
class Side:
    run_ids: list[str]
    doc_count: int


@dataclass(frozen=True)
class RateChange:
    target: str
    baseline_rate: float
    rate: float
    p_value: float
    has_drifted: bool


@dataclass(frozen=True)
class AccuracyChange:
    baseline_accuracy: float
    accuracy: float
    baseline_labelled_count: int
    labelled_count: int
    change: float
    ci_low: float
    ci_high: float
    fixed_count: int | None  # None unless the corpus is the same
    broken_count: int | None
    p_value: float  # of a fall
    has_fallen: bool


@dataclass(frozen=True)
class WordChange:
    word: str
    causes: list[Cause]
    baseline_frequency: float
    frequency: float
    baseline_reliance: float | None
    reliance: float | None
    change: float
    change_from_frequency: float
    change_from_reliance: float
    p_value: float


@dataclass(frozen=True)
class ClassDrift:
    explainer: str
    target: str
    baseline_doc_count: int
    doc_count: int
    drift: float | None
    p_value: float
    has_drifted: bool
    word_count: int  # of all that rose or fell, listed or not
    rose: list[WordChange]
    fell: list[WordChange]


@dataclass(frozen=True)
class ChangedDocument:
    doc_id: str
    text: str | None
    baseline_run_id: str
    baseline_row_index: int
    baseline_predicted: str
    baseline_probability: float | None
    run_id: str
    row_index: int
    predicted: str
    probability: float | None


@dataclass(frozen=True)
class Comparison:
    has_drifted: bool
    p_value: float
    baseline: Side
    run: Side
    is_same_corpus: bool
    rates: list[RateChange]
    classes: list[ClassDrift]
    shared_count: int | None
    changed_count: int | None
    changed_documents: list[ChangedDocument]
    notes: list[str]
    accuracy: AccuracyChange | None = None
