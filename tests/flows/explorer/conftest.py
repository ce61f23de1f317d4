import json
import shutil
from unittest.mock import patch

import pytest

from saliency_ops.flows.cli import main
from saliency_ops.tasks.explorer.deciding import wait_for_reports
from support.exploring import DAYS, Visitor, audit_options, rows_of


@pytest.fixture(scope="session")
def series(tmp_path_factory, orchestration, slow_to_make, keyword_model):
    """A store of two days, of which the second has trials and two explainers. No test may change it."""
    root = tmp_path_factory.mktemp("series [1]")
    (root / "corpus.jsonl").write_text("\n".join(json.dumps(row) for day in DAYS for row in rows_of(day)))
    with pytest.MonkeyPatch.context() as variables, orchestration.plain_calls():
        variables.setenv("SALIENCY_CACHE", str(slow_to_make))
        for day, *more in (DAYS[0], "--trials=0"), (DAYS[1], "--trials=800", "--explainer=grad-x-activation"):
            with patch("saliency_ops.flows.audit.write_summary"):
                options = *audit_options(keyword_model, day), *more, "--no-report", f"--store={root / 'store'}"
                assert main(["audit", str(root / "corpus.jsonl"), *options]) == 0
    return root


@pytest.fixture(scope="session")
def visitor(series):
    return Visitor(series / "store")


@pytest.fixture
def own_store(series, tmp_path):
    """A copy, as the default store, with its corpus."""
    shutil.copy(series / "corpus.jsonl", tmp_path)
    yield shutil.copytree(series / "store", tmp_path / "saliency-store")
    wait_for_reports()
