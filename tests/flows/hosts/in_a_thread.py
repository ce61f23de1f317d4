"""A script has imported Ray and Prefect, audits in a thread, starts a process meanwhile, and then uses Ray itself."""

import gc
import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ray
from common import CHEAPLY, MODEL, TEXTS, import_prefect, own_ray

from saliency_ops import audit

import_prefect()


def state():
    from prefect.settings import get_current_settings

    ours = {name: value for name, value in os.environ.items() if name.startswith(("RAY", "PREFECT", "DO_NOT", "HOME"))}
    may_leave_loopback, api = ray._private.ray_constants.ENABLE_RAY_CLUSTER, get_current_settings().api.url
    return [
        ours,
        may_leave_loopback,
        api,
        ray.is_initialized(),
        gc.get_freeze_count(),
        signal.getsignal(signal.SIGTERM),
    ]


before = state()
with ThreadPoolExecutor(1) as thread:
    audited = thread.submit(audit, TEXTS, MODEL, **CHEAPLY)
    while not (audited.done() or Path("saliency-store").exists()):
        time.sleep(0.1)
    bystander = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
    run = audited.result()
facts = {"before": before, "after": state(), "bystander": bystander.poll()}
bystander.communicate()
with own_ray():
    facts["sum"] = ray.get(ray.remote(lambda: 1 + 2).remote())
print(json.dumps(facts | {"rows": run.sql("select count(*) from documents where status = 'ok'").fetchall()}))
