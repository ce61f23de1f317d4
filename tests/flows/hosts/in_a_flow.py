"""A flow on the user's Prefect server audits a loaded model on the user's Ray cluster."""

import json
import time

from common import CHEAPLY, MODEL, TEXTS, own_ray
from prefect import flow, get_client
from transformers import AutoModelForSequenceClassification

from saliency_ops import audit


@flow(name="their-flow")
def theirs():
    return audit(TEXTS, AutoModelForSequenceClassification.from_pretrained(MODEL), **CHEAPLY)


with own_ray() as ray:
    state = theirs(return_state=True)
    while any(each["State"] != "DEAD" for each in ray._private.state.actors().values()):
        time.sleep(0.1)
    facts = {"actors": len(ray._private.state.actors()), "sum": ray.get(ray.remote(lambda: 1 + 2).remote())}

with get_client(sync_client=True) as client:
    subflows = [each for each in client.read_flow_runs() if each.parent_task_run_id]
    parents = [client.read_task_run(each.parent_task_run_id).flow_run_id for each in subflows]
    own = [each for each, parent in zip(subflows, parents, strict=True) if parent == state.state_details.flow_run_id]
    facts["subflows"] = [[client.read_flow(each.flow_id).name, each.state_name] for each in own]
print(json.dumps(facts | {"rows": state.result().sql("select count(*) from documents where status = 'ok'").fetchall()}))
