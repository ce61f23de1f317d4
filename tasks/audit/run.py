"""A run: a plan in its store, with what one command asks of it. The store keeps each request, for repairs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from saliency_ops.tasks.audit.plan import Plan
from saliency_ops.tasks.audit.resolved import Aliased, PlannedExplainer, Resolved
from saliency_ops.tasks.audit.series import Series
from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store import TABLES, Row, Store, paths


@dataclass(frozen=True)
class Run:
    store: Store
    plan: Plan
    settings: AuditSettings
    resolved: Resolved
    explainers: list[PlannedExplainer]  # with their layers, once the pilot has chosen them
    folder: Path = field(default_factory=Path.cwd)  # where the settings' relative paths start
    left_out: Mapping[int, str] = field(default_factory=dict)  # rows that one job must not touch, and why
    # What a redacted run's placeholders stand for: on the driver by part, and in a job encrypted. See originals.py.
    originals: dict[str, pa.Table] = field(default_factory=dict, repr=False, compare=False)
    sealed: bytes = field(default=b"", repr=False, compare=False)

    @property
    def series(self) -> Series | None:
        return Series.at(self.plan.series_id, self.settings, self.resolved) if self.plan.series_id else None

    @property
    def scorers(self) -> list[PlannedExplainer]:
        """The explainers whose scores are stored."""
        return [explainer for explainer in self.explainers if not explainer.is_yardstick]

    def name_of(self, explainer: PlannedExplainer) -> str:
        """It changes with anything that would change the explainer's scores."""
        decoder = self.resolved.decoder.fingerprint if explainer.decodes and self.resolved.decoder else None
        facts = {"spec": explainer.spec, "version": explainer.version, "decoder": decoder, "seed": self.settings.seed}
        return f"{explainer.name}-{short_hash(facts)}"

    def results(self, explainer: PlannedExplainer) -> paths.Results:
        return self.plan.paths.results(self.name_of(explainer))

    def shard_paths(self, explainer: PlannedExplainer | None, rows: Iterable[int] | None = None) -> list[str]:
        """The files of an explainer's scores, or without one of the documents: all, or those that hold these rows."""
        shards = self.plan.shards if rows is None else sorted({row // self.plan.shard_size for row in rows})
        if explainer is None:
            return [self.plan.paths.documents(shard) for shard in shards]
        results = self.results(explainer)
        return [results.numbered("scores", shard) for shard in shards]

    def read(self, explainer: PlannedExplainer | None, rows: Sequence[int], columns: list[str]) -> list[Row]:
        """These rows of an explainer's scores, or without one of the documents."""
        tables = (
            self.store.read_table(path, ["row_index", *columns], pc.field("row_index").isin(rows))
            for path in self.shard_paths(explainer, rows)
        )
        return [row for table in tables for row in table.to_pylist()]

    def write(self, path: str, table: str, rows: Iterable[Row]) -> None:
        keyed = [row | {"run_id": self.plan.run_id} for row in rows]
        self.store.publish_table(path, pa.Table.from_pylist(keyed, TABLES[table]))


class Request(Aliased):
    options: dict[str, Any]
    folder: Path
    plan: Plan
    resolved: Resolved = Field(validation_alias="checked", serialization_alias="checked")
    explainers: list[PlannedExplainer] = Field(validation_alias="methods", serialization_alias="methods")


def record_request(run: Run) -> None:
    """Only once the layers are chosen, so that a repair cannot choose others."""
    if not any(explainer.candidates for explainer in run.explainers):
        options = run.settings.recordable().of_results()
        request = Request(
            options=options, folder=run.folder, plan=run.plan, resolved=run.resolved, explainers=run.explainers
        )
        name = short_hash(request.model_dump(mode="json"))
        run.store.publish_record(paths.record(run.plan.paths.requests, name), request)


def requested_runs(store: Store, run_id: str) -> list[Run]:
    """The run as each command asked for it, the newest first. Any share of their rows may fail."""
    listing = store.list(paths.RunPaths(run_id).requests)
    newest_first = sorted(listing, key=lambda path: -listing[path].st_mtime)
    runs = []
    for each in store.read_records(newest_first, Request, skip_damaged=True).values():
        settings = AuditSettings.model_validate(each.options | {"max_failed": 1})
        runs.append(Run(store, each.plan, settings, each.resolved, each.explainers, each.folder))
    return runs


def read_plans(store: Store, run_ids: Iterable[str]) -> dict[str, Plan]:
    """By run id, the oldest first. A request has a copy of a plan that is damaged or lost."""
    wanted = {paths.RunPaths(run_id).plan: run_id for run_id in run_ids}
    found = store.read_records(wanted, Plan, skip_damaged=True)
    copies = [run.plan for path in wanted.keys() - found.keys() for run in requested_runs(store, wanted[path])[:1]]
    return {plan.run_id: plan for plan in sorted([*found.values(), *copies], key=lambda plan: plan.created_at)}
