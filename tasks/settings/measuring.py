"""What is measured about the explanations, and how words are weighed."""

from typing import Annotated, Literal

from pydantic import AfterValidator, NonNegativeInt, PositiveInt

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.settings.base import Settings, Several, option
from saliency_ops.tasks.settings.cues import accepted_cues, suspected_cues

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
        (), "CUE,...", "words, phrases or pairs that are fair cues, whatever their verdict would be"
    )
    suspect: Annotated[Several, AfterValidator(suspected_cues)] = option(
        (), "CUE", "a word, a phrase or a /PATTERN/ to test, whether or not saliency points to it"
    )
    judge: str | None = option(
        None, "NAME_OR_DIR|none", "the text encoder that tells what a cue means (default: intfloat/e5-small-v2)"
    )

    def check_metrics(self) -> None:
        if self.metric and not self.games:
            raise InputError("The metrics use the games' sample, and --games 0 leaves it empty. Try --metrics-only.")
        if self.suspect and not self.trials:
            raise InputError("--suspect names cues to test, and --trials 0 turns the tests off.")
        if self.metrics_only and not self.metric:
            raise InputError("--metrics-only needs a --metric. To measure nothing, pass --games 0.")
