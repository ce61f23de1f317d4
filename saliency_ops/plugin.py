"""All that an explainer in another package needs. docs/guides/plugins.md says which attributes are stable."""

from collections.abc import Callable, Mapping

from saliency_ops.engine.trace import Needs
from saliency_ops.engine.variants import Variant
from saliency_ops.explainers.options import Amount, Choice, Count, Layer, Option
from saliency_ops.explainers.registry import Attribution, Batch, ExplainerDefinition, NeedsOf

__all__ = ["Amount", "Attribution", "Batch", "Choice", "Count", "Layer", "Needs", "Variant", "explainer"]


def explainer(
    *,
    version: int,
    options: Mapping[str, Option] | None = None,
    needs: NeedsOf | None = None,
    cost: str = "",
    paper: str = "",
) -> Callable[[Callable[..., Attribution]], ExplainerDefinition]:
    """Make a function of a `Batch` and its options fit for the entry-point group `saliency_ops.explainers`.

    The entry point's name is the explainer's. Raise `version` whenever its scores would change.
    """
    return lambda run: ExplainerDefinition(run.__name__, version, run, options or {}, needs, False, False, cost, paper)
