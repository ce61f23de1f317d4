"""Does `label_issues` rank flipped labels as well as cleanlab does, on the same probabilities?

Some labels of a finished run are changed to another class at random, in a copy of its store, and the real views are
read. cleanlab is not a dependency of the package: install it first, with `pip install cleanlab`.

Each tool's list is scored as a user would read it, from the top: a flipped label that it leaves out adds nothing to its
average precision. cleanlab also has a score for every label, and the last line of a table ranks all rows by that.
"""

import argparse
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from benchmarks.common.command import run_audit
from benchmarks.common.data import DATA, DISTILBERT, labelled_rows, write_rows
from benchmarks.common.results import markdown_table
from benchmarks.findings.cases import TOPICS, Case
from benchmarks.quality.planting import ENCODER
from saliency_ops import connect
from saliency_ops.tasks.store import Store, newest_manifests

Indexes = NDArray[np.int64]
_NEWS = Case("minilm-ag-news-clean", ENCODER, TOPICS, "ag-news-training", range(2500), "ag-news")
_ROWS = 1000


def audited(folder: Path) -> list[Path]:
    """The stores of a model of two classes and of one of four. Only their predictions matter here."""
    stores = []
    for data, model in ("sst2", DISTILBERT), ("ag-news", _NEWS.model(folder)):
        corpus = write_rows(folder / f"labels-{data}.jsonl", labelled_rows(DATA[data])[:_ROWS])
        stores.append(folder / f"labels-{data}-store")
        run_audit(corpus, model, stores[-1], "--explainer=random", "--games=0", "--trials=0", "--no-report")
    return stores


def relabel(store: Path, labels: dict[int, str]) -> None:
    """Make the store what an audit of a corpus with these labels would have left."""
    (manifest,) = newest_manifests(Store.at(store)).values()
    for path in (store / file.path for file in manifest.files if file.table == "documents"):
        rows = (table := pq.read_table(path)).to_pylist()
        for row in rows:
            if (label := labels.get(row["row_index"])) is not None:
                row.update(label=label, label_classes=[label], is_correct=label == row["predicted"])
        pq.write_table(pa.Table.from_pylist(rows, table.schema), path)


def cleanlabs_lists(labels: Indexes, probabilities: NDArray[np.float64]) -> dict[str, Indexes]:
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    lists = {
        f"cleanlab's issues, by {order}": find_label_issues(
            labels, probabilities, return_indices_ranked_by=order, n_jobs=1
        )
        for order in ("self_confidence", "normalized_margin")
    }
    return lists | {
        "cleanlab's scores of all rows": np.argsort(get_label_quality_scores(labels, probabilities), kind="stable")
    }


def scored(ranking: Indexes, is_flipped: NDArray[np.bool_]) -> list[float]:
    """The list's length, its average precision, its precision at as many rows as were flipped, and its recall."""
    hits, count = is_flipped[ranking], int(is_flipped.sum())
    precisions = hits.cumsum() / np.arange(1, len(hits) + 1)
    return [len(hits), precisions[hits].sum() / count, hits[:count].sum() / count, hits.sum() / count]


def compare(source: Path, share: float, seeds: Sequence[int]) -> None:
    with connect(source) as views:
        ((classes,),) = views.sql("select classes from runs").fetchall()
        rows = views.sql(
            "select row_index, any_value(class) filter (is_label), map(list(class), list(probability)) from predictions"
            " where is_label is not null group by row_index order by row_index"
        ).fetchall()
        as_given = views.sql("select severity from findings where kind = 'label-issues'").fetchall()
    places = {row_index: place for place, (row_index, _, _) in enumerate(rows)}
    truths = np.array([classes.index(label) for _, label, _ in rows])
    probabilities = np.array([[by_class[name] for name in classes] for _, _, by_class in rows])
    figures, finding_count = defaultdict[str, list[list[float]]](list), 0
    with tempfile.TemporaryDirectory() as folder:
        store = Path(shutil.copytree(source, Path(folder, "store")))
        for seed in seeds:
            generator, labels = np.random.default_rng(seed), truths.copy()
            flipped = generator.choice(len(rows), round(share * len(rows)), replace=False)
            labels[flipped] = (labels[flipped] + generator.integers(1, len(classes), len(flipped))) % len(classes)
            relabel(store, {row_index: classes[labels[place]] for row_index, place in places.items()})
            with connect(store) as views:
                ours = [
                    places[each] for (each,) in views.sql("select row_index from label_issues order by rank").fetchall()
                ]
                finding_count += len(views.sql("from findings where kind = 'label-issues'").fetchall())
            for name, ranking in (
                {"`label_issues`": np.array(ours, int)} | cleanlabs_lists(labels, probabilities)
            ).items():
                figures[name].append(scored(ranking, labels != truths))
    accuracy = np.mean(probabilities.argmax(1) == truths)
    print(f"{source.name}: {len(rows):,} rows, {len(classes)} classes, accuracy {accuracy:.1%}, {len(seeds)} seeds\n")
    means = {name: np.mean(each, 0) for name, each in figures.items()}
    lines = [(name, f"{length:.0f}", *(f"{each:.3f}" for each in others)) for name, (length, *others) in means.items()]
    print(markdown_table(["List", "Rows", "Average precision", f"Precision at {len(flipped)}", "Recall"], lines))
    print(
        f"\nA finding for {finding_count} of {len(seeds)} seeds, and {'one' if as_given else 'none'} with no flips.\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--folder", type=Path, help="train and audit here, on SST-2 and AG News")
    source.add_argument("--stores", type=Path, nargs="+", help="or use these, each with one labelled single-label run")
    parser.add_argument("--share", type=float, default=0.05, help="of the labels that are flipped")
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    for store in arguments.stores or audited(arguments.folder):
        compare(store, arguments.share, range(arguments.seeds))


if __name__ == "__main__":
    main()
