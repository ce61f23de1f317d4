"""A sample of the documents that were cut is predicted again, with the rest of each read too."""

from typing import TYPE_CHECKING

import numpy as np

from saliency_ops import sql
from saliency_ops.basics.spans import ENTITIES
from saliency_ops.tasks.audit.drawing import DrawingStage
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.store import Row, Views

if TYPE_CHECKING:
    from saliency_ops.tasks.audit.worker import Worker

_SHARE_OF_TRIALS = 0.05


class Truncation(DrawingStage):
    name, activity = "truncation", "Reading the cut texts"
    table, version, trials_per_job = "rereadings", 1, 50

    def budget(self, run: Run) -> int:
        if run.resolved.choices.long == "windows":
            return 0
        return min(int(_SHARE_OF_TRIALS * run.resolved.trials), run.plan.row_count)

    def draw(self, run: Run, views: Views) -> list[Row]:
        return sql.rows(views, "stages/cut_sample", seed=str(run.settings.seed), size=self.budget(run))

    def results(self, worker: "Worker", run: Run, trials: list[Row]) -> list[Row]:
        from saliency_ops.engine.variants import Variant
        from saliency_ops.evaluation.games import finite_outputs
        from saliency_ops.evaluation.unread import in_windows, read_parts_in_windows, read_start, with_unread_entities
        from saliency_ops.problems.texts import Texts

        inputs, head = worker.model.problem.inputs, worker.head
        assert isinstance(inputs, Texts)
        items = worker.read(run, sorted(trial["row_index"] for trial in trials))
        cut, rows = list(items.examples.values()), []
        has_entities = head.kind == ENTITIES
        wholes, controls = in_windows(inputs, cut), cut if has_entities else read_parts_in_windows(inputs, cut)
        outputs = finite_outputs(worker.model, [Variant(example) for example in (*wholes, *controls)])
        for index, row in enumerate(items.examples):
            of_whole, of_control = outputs[index], outputs[len(cut) + index]
            if np.isfinite(of_whole).all() and np.isfinite(of_control).all():
                whole, control = head.describe(wholes[index], of_whole), head.describe(controls[index], of_control)
                if has_entities:
                    whole = with_unread_entities(cut[index], control, whole)
                whole, _, is_correct = items[row].judged(head, whole)
                control, _, _ = items[row].judged(head, control, 0 if has_entities else read_start(cut[index]))
                rows.append(
                    {
                        "row_index": row,
                        "whole_predicted": whole.text,
                        "whole_classes": whole.classes,
                        "is_whole_correct": is_correct,
                        "control_predicted": control.text,
                    }
                )
        return rows
