"""How often `saliency compare` alerts on random splits of one corpus, and whether it finds a planted cue.

Each text is explained once. The two sides of a comparison are then put together from the stored documents.
Exits with 1 unless at most 5% of each kind of split alert, and the command names the cue in the whole corpus.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
from pathlib import Path

import duckdb
import pyarrow as pa

from benchmarks.common.command import SALIENCY
from benchmarks.quality.drift_audits import CUE, audited
from benchmarks.quality.planting import ENCODER
from saliency_ops import connect
from saliency_ops.tasks.audit.stages.sums import summed
from saliency_ops.tasks.compare import Comparison, Criteria, compare
from saliency_ops.tasks.runtime import write_table

Documents = list[tuple[str, int]]  # the audit that each comes from, and its row
DEFAULT, BARE = Criteria(), Criteria(alpha=0.05, min_effect=0)
MOST_FALSE_ALERTS = 0.05
CHANGES = [("clean", "cued"), ("cued-unaware", "cued")]  # the texts get the cue; the model learns it


class Splitter:
    """Views of two runs, `baseline` and `run`, that are made of chosen documents of a store."""

    def __init__(self, store: Path) -> None:
        self.views, stored = duckdb.connect(), connect(store)
        for connection in self.views, stored:
            connection.execute("set max_temp_directory_size = '2GB'; set enable_progress_bar = false")
        self.views.execute("create table members (side varchar, place bigint, source_audit varchar, source_row bigint)")
        for view in ("documents", "predictions", "images", "_scored_documents", "_word_shares"):
            query = f"select own.*, runs.audit as source_audit from {view} as own inner join runs using (run_id)"
            self._copy(f"stored_{view}", stored.sql(query))
            self.views.execute(
                f"create view {view} as select own.* replace (side as run_id, place as row_index)"
                f" from stored_{view} as own inner join members"
                " on own.source_audit = members.source_audit and own.row_index = members.source_row"
            )
        sides = "(values ('baseline'), ('run')) as sides (side)"
        self._copy(
            "runs", stored.sql(f"select runs.* replace (side as run_id) from runs, {sides} where audit = 'clean'")
        )
        self.explainers = [name for (name,) in stored.sql("select distinct explainer from class_words").fetchall()]

    def _copy(self, name: str, rows: duckdb.DuckDBPyRelation) -> None:
        self.views.from_arrow(rows.to_arrow_table()).create(name)

    def compare(self, baseline: Documents, run: Documents, *criteria: Criteria) -> list[Comparison]:
        members = [
            (side, place, *document)
            for side, documents in (("baseline", baseline), ("run", run))
            for place, document in enumerate(documents)
        ]
        self.views.execute("delete from members")
        self.views.from_arrow(pa.table([*zip(*members, strict=True)], list("abcd"))).insert_into("members")
        sums = [summed(self.views, "word_sums", name) for name in self.explainers]
        self.views.register("_class_shares", pa.concat_tables(sums))
        return [compare(self.views, ["baseline"], ["run"], each) for each in criteria or [DEFAULT]]


def false_alerts(splitter: Splitter, orders: list[list[int]]) -> bool:
    """Whether they are few enough."""
    size = len(orders[0])

    def swapped(order: list[int], first: str, second: str) -> Documents:
        return [(first if place % 2 else second, row) for place, row in enumerate(order)]

    nulls = {
        f"{a:,} against {b:,}": [(_side("clean", order[:a]), _side("clean", order[-b:])) for order in orders]
        for a, b in [(size // 2, size // 2), (size - size // 20, size // 20), (size // 20, size // 20)]
    }
    nulls["the same texts, two models mixed at random"] = [
        (swapped(order, "cued", "cued-unaware"), swapped(order, "cued-unaware", "cued")) for order in orders
    ]
    rows, counts = [], []
    for name, splits in nulls.items():
        default, bare = zip(*(splitter.compare(*split, DEFAULT, BARE) for split in splits), strict=True)
        scores = [each.drift for found in default for each in found.classes if each.drift is not None]
        alerts = [sum(found.has_drifted for found in results) for results in (default, bare)]
        rows.append([name, *alerts, f"{statistics.median(scores):.3f}", f"{max(scores):.3f}"])
        counts.append(alerts[0])
    print(f"Alerts in {len(orders)} random splits where nothing changed")
    write_table(["sides", "defaults", "--alpha 0.05 --min-effect 0", "median drift", "largest"], rows, sys.stdout)
    return max(counts) <= MOST_FALSE_ALERTS * len(orders)


def true_alerts(splitter: Splitter, orders: list[list[int]]) -> None:
    rows, size = [], len(orders[0])
    for before, after in CHANGES:
        for count in size // 2, size // 5:
            splits = [(_side(before, order[:count]), _side(after, order[-count:])) for order in orders]
            results = [splitter.compare(*split)[0] for split in splits]
            causes = [
                {cause for each in found.classes for word in each.rose if word.word == CUE for cause in word.causes}
                for found in results
            ]
            alerts, named = sum(found.has_drifted for found in results), sum(map(bool, causes))
            by_cause = (sum(cause in each for each in causes) for cause in ("frequency", "reliance"))
            rows.append([before, after, count, alerts, named, *by_cause])
    print(f"\nOf {len(orders)} random splits, with different texts on each side")
    names = ["baseline", "run", "documents a side", "alerts", "names the cue", "for frequency", "for reliance"]
    write_table(names, rows, sys.stdout)


def names_the_cue(store: Path, before: str, after: str) -> bool:
    """The command itself, on two whole audits."""
    print(f"\nsaliency compare {before} {after}", flush=True)
    command = [SALIENCY, "compare", before, after, f"--store={store}", "--top=3"]
    status = subprocess.run(command, check=False).returncode
    found = json.loads(subprocess.check_output([*command, "--format=json", "--no-alert"]))
    return status == 3 and any(word["word"] == CUE for each in found["classes"] for word in each["rose"])


def _side(audit: str, rows: list[int]) -> Documents:
    return [(audit, row) for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default=ENCODER)
    parser.add_argument("--folder", type=Path, default=Path("build/planted"), help="for the models and the store")
    parser.add_argument("--documents", type=int, default=2000)
    parser.add_argument("--splits", type=int, default=50)
    options = parser.parse_args()
    splitter = Splitter(store := audited(options.folder, options.documents, options.encoder))
    orders = [random.Random(seed).sample(range(options.documents), options.documents) for seed in range(options.splits)]
    is_quiet = false_alerts(splitter, orders)
    true_alerts(splitter, orders)
    named = [names_the_cue(store, *change) for change in CHANGES]
    sys.exit(0 if is_quiet and all(named) else 1)


if __name__ == "__main__":
    main()
