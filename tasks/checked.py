"""An audit's settings as the model and this machine resolve them, in a form that needs no torch to read."""

from pydantic import BaseModel

from saliency_ops.models.choices import Choices
from saliency_ops.models.source import Source
from saliency_ops.tasks.idf.choice import IdfChoice

PREDICTED, LABEL = "predicted", "label"
GAMES = "games"


class Pinned(BaseModel):
    """A model's files, and their hash when they were checked."""

    source: Source
    fingerprint: str

    @classmethod
    def of(cls, source: Source) -> "Pinned":
        return cls(source=source, fingerprint=source.fingerprint())


class Method(BaseModel):
    explainer: str  # the canonical spec
    name: str
    version: int
    decodes: bool
    is_yardstick: bool
    candidates: list[str] = []  # for layer=auto, the specs from which the pilot chooses `explainer`


class Measure(BaseModel):
    """A metric, or the two games."""

    spec: str
    name: str
    version: int
    is_game: bool

    @property
    def table(self) -> str:
        return "games" if self.is_game else "metric_results"


class Checked(BaseModel):
    model: Pinned
    decoder: Pinned | None
    classes: list[str]
    choices: Choices
    head: str
    reads_images: bool
    max_length: int
    precision: str
    engine: str
    gpu_count: int
    methods: list[Method]
    measures: list[Measure]
    targets: list[str]  # PREDICTED, LABEL or classes
    idf: IdfChoice
    min_doc_count: int
    may_stratify: bool  # the papers' protocols draw their samples plainly
