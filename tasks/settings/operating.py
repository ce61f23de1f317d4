"""Where an audit runs, where its results go, and who hears of them. None of it changes a result."""

import re
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.settings.base import Settings, Several, option

DEFAULT_STORE = "saliency-store"


class Stored(Settings):
    store: str = option(DEFAULT_STORE, "DIR_OR_URL", "the folder of results, or an s3://, gs:// or abfs:// URL")


class Working(Settings):
    """Where the work runs."""

    workers: NonNegativeInt | None = option(
        None, "N", "Ray actors; 0 works in this process (default: one per GPU, or per four cores)"
    )
    address: str | None = option(
        None, "RAY_ADDRESS", "a Ray cluster: auto or HOST:PORT from one of its nodes, or http://HOST:8265 from outside"
    )
    gpus_per_worker: Annotated[float, Field(ge=0, le=1)] | None = option(
        None, "SHARE", "such as 0.5 for two actors on each GPU, or 0 for none (default: 1 where there are GPUs)"
    )
    timeout: PositiveFloat = option(600, "SECONDS", "replace an actor that finishes no batch for this long")

    def check_placement(self) -> None:
        if self.address and self.workers == 0:
            raise InputError("--workers 0 works in this process, and --address on a cluster. Pass one of them.")
        if self.address and not re.fullmatch(r"auto|https?://.+|[^/]+:\d{1,5}", self.address):
            raise InputError(
                f"--address cannot be {self.address!r}. Write auto or HOST:PORT on a node of the cluster, or"
                " http://HOST:8265 for its Jobs API."
            )


class Alerting(Settings):
    """What someone should be told of."""

    alert: Several = option(
        (),
        "SPEC",
        "findings, drift, accuracy, new-shortcut, watched-word, no-better-than-random, failed-rows or skipped-rows;"
        " any :KEY=VALUE,...",
    )
    watch: Several = option((), "WORD", "alert if this is among a class's top words")
    baseline: str | None = option(
        None, "RUN", "what to compare with, as in `saliency compare` (default: the windows or the run before)"
    )
    notify: Several = option((), "TYPE/NAME", "a Prefect block that sends the alerts, such as slack-webhook/audits")
