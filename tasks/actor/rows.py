"""What all of an actor's jobs share: reading a run's rows, and writing them."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from saliency_ops.explainers.specs import Spec, parse_spec
from saliency_ops.models.model import Model
from saliency_ops.tasks.checked import Method
from saliency_ops.tasks.plan import Run
from saliency_ops.tasks.store.schemas import TABLES

Row = dict[str, Any]


def read_stored(run: Run, method: Method | None, rows: Sequence[int], columns: list[str]) -> list[Row]:
    """These rows of an explainer's scores, or without one of the documents."""
    found = []
    for shard in sorted({row // run.plan.shard_size for row in rows}):
        path = run.scores(method, shard) if method else run.documents(shard)
        found += run.store.read_table(path, ["row_index", *columns], pc.field("row_index").isin(rows)).to_pylist()
    return found


def write_rows(run: Run, path: str, table: str, rows: list[Row]) -> None:
    keyed = [row | {"run_id": run.plan.run_id} for row in rows]
    run.store.publish_table(path, pa.Table.from_pylist(keyed, TABLES[table]))


def spec_of(model: Model, explainer: str) -> Spec:
    (spec,) = parse_spec(explainer, model.engine.layer_count)
    return spec
