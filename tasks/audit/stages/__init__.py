"""The stages of an audit, in their order. This is the only list of them."""

from saliency_ops.tasks.audit.stage import Stage
from saliency_ops.tasks.audit.stages import (
    corpus,
    cues,
    identity,
    learning,
    metrics,
    pilot,
    sample,
    scores,
    sentences,
    served,
    sums,
    trials,
    truncation,
)

TRUNK: list[Stage] = [corpus.Corpus(), served.Served(), pilot.Pilot(), learning.Learning(), scores.Scores()]
# Each needs only the trunk, so several workers can go through them side by side.
BRANCHES: list[list[Stage]] = [
    [sentences.Sentences()],
    [sample.Sampling(), metrics.Metrics()],
    [cues.Cues(), trials.Trials()],
    [identity.Identity()],
    [truncation.Truncation()],
    [sums.Sums()],
]
STAGES = [*TRUNK, *(stage for branch in BRANCHES for stage in branch)]
