"""Make a store, or bring an existing one's schemas and views up to date."""

import json
import uuid

from saliency_ops.tasks.store import paths
from saliency_ops.tasks.store.query import views_script
from saliency_ops.tasks.store.schemas import TABLES
from saliency_ops.tasks.store.store import FORMAT, Store


def create_store(store: Store) -> None:
    present = store.list(paths.SCHEMAS)  # before the marker: from then on a query needs them
    for name, schema in TABLES.items():
        if paths.schema(name) not in present:
            store.publish_table(paths.schema(name), schema.empty_table())
    if not store.exists():
        store.publish_text(paths.MARKER, json.dumps({"format": FORMAT, "id": uuid.uuid4().hex}) + "\n")
    if not is_up_to_date(store):
        store.publish_text(paths.VIEWS, views_script(), replace=True)


def is_up_to_date(store: Store) -> bool:
    """If not, an earlier release wrote to it last, and it may lack the schemas of newer tables."""
    try:
        return store.backend.read(paths.VIEWS) == views_script().encode()
    except FileNotFoundError:
        return False
