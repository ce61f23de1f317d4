"""The default explainer of a corpus that is large enough to repay fitting a student."""

from saliency_ops.tasks.audit.plan import Plan, tokens_read
from saliency_ops.tasks.audit.resolved import Resolved
from saliency_ops.tasks.runtime import Notices
from saliency_ops.tasks.store import Store, paths

# A student's lessons and exam cost as much as `gates` on about 30,000 tokens.
_LEAST_ROWS, _LEAST_TOKENS = 1000, 100_000


def with_default_for_size(store: Store, plan: Plan, resolved: Resolved, notices: Notices) -> Resolved:
    """Only a new run or series can get `learned`, and then it keeps it, whatever the size of its later windows."""
    if resolved.when_large is None:
        return resolved
    if not store.has(mark := paths.learns(plan.run_id, plan.series_id)):
        if not _is_large(plan, resolved) or _has_begun(store, plan):
            return resolved
        store.publish_text(mark, "")
    scope = "series" if plan.series_id else "corpus"
    notices.give([f"Using learned, since the {scope} is large enough to repay its fit; --explainer chooses others."])
    yardsticks = [each for each in resolved.explainers if each.is_yardstick]
    return resolved.model_copy(update={"explainers": [resolved.when_large, *yardsticks], "decoder": None})


def _is_large(plan: Plan, resolved: Resolved) -> bool:
    return plan.row_count >= _LEAST_ROWS and plan.row_count * tokens_read(plan.parts, resolved) >= _LEAST_TOKENS


def _has_begun(store: Store, plan: Plan) -> bool:
    return store.has(plan.paths.plan) or bool(plan.log and store.list(paths.WindowPaths.of_log(plan.log).all_members))
