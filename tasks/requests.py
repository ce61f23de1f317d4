"""What each invocation asked of a run, in enough detail to do it again."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from saliency_ops.tasks.checked import Checked, Method
from saliency_ops.tasks.hashing import short_hash
from saliency_ops.tasks.plan import Plan, Run
from saliency_ops.tasks.series import Series
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store.layout import Store


class Request(BaseModel):
    options: dict[str, Any]
    folder: Path  # where its relative paths start
    plan: Plan
    checked: Checked
    methods: list[Method]  # with their layers chosen

    @property
    def settings(self) -> AuditSettings:
        return AuditSettings.model_validate(self.options)

    def run(self, store: Store) -> Run:
        settings = self.settings
        return Run(store, self.plan, self.checked, self.methods, settings.seed, Series.of(settings, self.checked))


def record_request(run: Run, settings: AuditSettings) -> None:
    request = Request(
        options=settings.of_results(), folder=Path.cwd(), plan=run.plan, checked=run.checked, methods=run.methods
    )
    run.store.publish_record(f"{run.folder}/requests/{short_hash(request.model_dump(mode='json'))}.json", request)


def read_requests(store: Store, run_id: str) -> list[Request]:
    """The newest first."""
    listing = store.list(f"{store.run(run_id)}/requests")
    return list(store.read_records(sorted(listing, key=lambda path: -listing[path].st_mtime), Request).values())
