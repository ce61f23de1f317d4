"""Both models' answers to each row, side by side in the table `_gate_rows`, which the other queries read."""

import json
from collections.abc import Mapping

from saliency_ops import sql
from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.gate.accuracy import Accuracy
from saliency_ops.tasks.store import Views


def pair_rows(
    views: Views, current_id: str, candidate_id: str, head: str, class_names: Mapping[str, str], tolerance: float
) -> Accuracy:
    views.execute("set variable class_names = ?", [json.dumps(class_names)])
    views.execute(sql.read("gate/renaming"))
    views.execute(sql.read("gate/rows"), {"current": current_id, "candidate": candidate_id, "head": head})
    (totals,) = sql.rows(views, "gate/totals")
    if not totals["row_count"]:
        raise InputError("The two runs have no predicted row in common, so there is nothing to check.")
    is_regression, is_same_model = head == "regression", current_id == candidate_id
    return Accuracy(**totals, tolerance=tolerance, is_regression=is_regression, is_same_model=is_same_model)
