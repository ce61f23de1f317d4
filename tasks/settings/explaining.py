"""Which model is explained, and how."""

from typing import TYPE_CHECKING, Literal

from pydantic import PositiveInt

from saliency_ops.models.choices import Choices, parse_thresholds
from saliency_ops.tasks.settings.base import Seeded, Several, option
from saliency_ops.tasks.settings.redacting import Redacting

if TYPE_CHECKING:
    from saliency_ops.models.source import Source


class Explaining(Redacting, Seeded):
    """Which model is explained, and how."""

    model: str = option(
        ...,
        "NAME_OR_DIR",
        "the model or PEFT adapter: a Hub NAME or NAME@REVISION, a folder, a bucket's URL, or MODULE:FUNCTION",
    )
    class_: Several = option(
        (), "NAME", "a class for an NLI model or a language model to choose from, or the name of a function's output"
    )
    prompt: str | None = option(
        None,
        "TEMPLATE",
        "an NLI model's hypothesis with {class}, or a language or embedding model's with {text}",
    )
    tokenizer: str | None = option(None, "NAME_OR_DIR", "the tokenizer that it was trained with (default: its own)")
    explainer: Several = option(
        (),
        "SPEC",
        "NAME or NAME:KEY=VALUE,... as `saliency explainers` lists them (default: decoded-gradcam and gates; on a large"
        " corpus, learned)",
    )
    foil: str | None = option(None, "runner-up|CLASS", "explain why the target, and not this other class")
    decoder: str | None = option(None, "NAME_OR_DIR", "the model's pre-trained base (default: found from the model)")
    max_length: PositiveInt | None = option(None, "N", "read N tokens at once (default: the model's limit)")
    long: Literal["truncate", "windows"] = option("truncate", None, "cut a longer text, or read it all in windows")
    head: Literal["auto", "single-label", "multi-label", "one-logit", "regression"] = option(
        "auto", None, "what the outputs mean; auto goes by the model's config"
    )
    threshold: Several = option(
        (), "[CLASS=]P", "where a class starts to be predicted, unless the head is single-label"
    )
    precision: Literal["auto", "fp32", "tf32", "bf16", "fp16", "int8"] = option(
        "auto", None, "auto is bf16 where the hardware has it"
    )
    engine: Literal["auto", "tuned", "general"] = option("auto", None, "auto is the tuned engine where it fits")
    allow_pickle: bool = option(False, None, "let pickled weights run code as they load")
    allow_remote_code: bool = option(False, None, "run the Python code that comes with the model")

    def choices(self) -> Choices:
        return Choices(
            self.max_length, self.long, self.head, parse_thresholds(self.threshold), self.class_, self.prompt, self.foil
        )

    def source(self) -> "Source":
        """Find the model's files, and download those that are missing."""
        from saliency_ops.models.locating import locate

        return locate(self.model, self.allow_pickle, runs_code=self.allow_remote_code, tokenizer=self.tokenizer)
