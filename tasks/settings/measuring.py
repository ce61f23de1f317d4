"""What is measured about the explanations, and how words are weighed."""

from typing import Annotated, Literal

from pydantic import AfterValidator, NonNegativeInt, PositiveInt

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.settings.accepted import accepted_cues
from saliency_ops.tasks.settings.base import Settings, Several, option

MIN_DOC_COUNT = 3


class Measuring(Settings):
    games: NonNegativeInt | Literal["all"] = option(200, "N|all", "documents for the games and metrics; 0 for none")
    metric: Several = option((), "SPEC", "a metric beside the games, such as aopc; `saliency explainers` lists them")
    metrics_only: bool = option(False, None, "leave out the two games, which cost more than most metrics")
    target: Several = option(("predicted",), "predicted|label|CLASS", "the class to explain")
    protocol: Literal["dls", "attcat", "gradsam", "chefer", "chefer-images"] | None = option(
        None,
        "dls|attcat|gradsam|chefer|chefer-images",
        "a paper's own explainers, target and metrics, where you name none",
    )
    idf: str = option("wikipedia", "wikipedia|corpus|FILE", "the document frequencies that weight the aggregates")
    trials: NonNegativeInt = option(
        4000, "N", "the most changed texts that are predicted to test cues, identities and cut texts; 0 for none"
    )
    min_doc_count: PositiveInt = option(MIN_DOC_COUNT, "N", "leave words in fewer documents out of the findings")
    accept: Annotated[Several, AfterValidator(accepted_cues)] = option(
        (), "WORD,...", "words that are fair cues, and so no shortcuts"
    )

    def check_metrics(self) -> None:
        if self.metric and not self.games:
            raise InputError("The metrics use the games' sample, and --games 0 leaves it empty. Try --metrics-only.")
        if self.metrics_only and not self.metric:
            raise InputError("--metrics-only needs a --metric. To measure nothing, pass --games 0.")
