"""An audit's settings as the model and this machine resolve them, in a form that needs no torch to read.

Stored requests hold these, under the keys that the aliases give.
"""

from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict, Field

from saliency_ops.models.choices import Choices
from saliency_ops.models.source import Source
from saliency_ops.tasks.idf.choice import IdfChoice
from saliency_ops.tasks.runtime import short_hash

if TYPE_CHECKING:
    from saliency_ops.problems.base import Problem

PREDICTED, LABEL = "predicted", "label"
GAMES, LEARNED = "games", "learned"


class Aliased(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)


class Pinned(BaseModel):
    """A model's files, and their hash when they were checked."""

    source: Source
    fingerprint: str

    @classmethod
    def of(cls, source: Source) -> "Pinned":
        return cls(source=source, fingerprint=source.fingerprint())


class PlannedExplainer(Aliased):
    spec: str = Field(validation_alias="explainer", serialization_alias="explainer")  # in its canonical form
    name: str
    version: int
    decodes: bool
    is_yardstick: bool  # it is only played in the games, and stores no scores
    candidates: list[str] = []  # for layer=auto, the specs from which the pilot chooses


class PlannedMetric(BaseModel):
    """A metric, or the two games."""

    spec: str
    name: str
    version: int
    is_game: bool


class Resolved(Aliased):
    model: Pinned
    decoder: Pinned | None
    judge: Pinned | None = None
    classes: list[str]
    choices: Choices
    head: str
    reads_images: bool
    max_length: int
    precision: str
    engine: str
    gpu_count: int
    explainers: list[PlannedExplainer] = Field(validation_alias="methods", serialization_alias="methods")
    when_large: PlannedExplainer | None = None  # takes the default explainers' place on a large corpus
    metrics: list[PlannedMetric] = Field(validation_alias="measures", serialization_alias="measures")
    targets: list[str]  # PREDICTED, LABEL or classes
    idf: IdfChoice
    trials: int = 0  # the budget of the findings' stages. The first release had no such stages
    has_sentences: bool = False  # images have none, and earlier releases looked for none
    served: str | None = None  # the name of the run's file of served answers, once the corpus is read
    markers: list[str] | None = None  # the special tokens that the user added to the tokenizer
    tags: list[str] = []  # a token classifier's outputs, such as B-PER
    wording: str | None = None  # a hash of the classes and the prompt, if the user gave any

    @property
    def model_id(self) -> str:
        """The same weights are another model under another prompt."""
        return short_hash(self.model.fingerprint, self.wording) if self.wording else self.model.fingerprint


def wording_of(problem: "Problem", chosen: Choices) -> str | None:
    if not chosen.classes and chosen.prompt is None:
        return None
    return short_hash(chosen.classes, chosen.prompt, getattr(problem.inputs, "wording", ()))
