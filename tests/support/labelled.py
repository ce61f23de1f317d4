"""Stores of labelled predictions with no tokens, quick to write for thousands of rows and dozens of runs."""

from datetime import UTC, datetime

import pyarrow as pa

from saliency_ops.tasks.store import TABLES, Manifest, Store, StoredFile, create_store
from saliency_ops.tasks.store.manifest import Frequencies, RunFacts, append_manifest


def row(label, probabilities, classes="ab", **others):
    """Each class is one letter. The likeliest is predicted."""
    predicted = classes[probabilities.index(max(probabilities))]
    return _row(label, predicted, probabilities) | others


def multi_label_row(label, probabilities, classes="abc"):
    """`label` has a letter for each class that is present."""
    predicted = "".join(name for name, each in zip(classes, probabilities, strict=True) if each >= 0.5)
    return _row(label, predicted, probabilities)


def _row(label, predicted, probabilities):
    gold = (
        {"label": ", ".join(label), "label_classes": list(label), "is_correct": label == predicted}
        if label is not None
        else {}
    )
    return gold | {
        "status": "ok",
        "predicted": ", ".join(predicted),
        "predicted_classes": list(predicted),
        "probability": max(probabilities),
        "probabilities": probabilities,
        "token_count": 10,
    }


def cue_tables(*cues):
    """The tables for cues of the class b in the run `run`. Each cue is (name, row indexes, is_artefact).

    All flip every prediction. The artefacts are markup, and the judge links the others to the class.
    """
    tables = {"cues": [], "interventions": [], "evidence": []}
    for number, (name, indexes, is_artefact) in enumerate(cues):
        key = {"run_id": "run", "cue": number}
        plan = key | {"target": "b", "words": name.split(" + ")}
        tables["cues"] += [plan | {"row_index": index, "weight": 1} for index in indexes]
        tables["cues"] += [] if indexes else [plan | {"weight": 0, "phrases": [name.upper()]}]
        trial = key | {"action": "insertion", "is_flipped": True}
        tables["interventions"] += [trial | {"row_index": index} for index in range(40)]
        evidence = {"form": "markup", "link": 0} if is_artefact else {"form": "word", "link": 5}
        tables["evidence"] += [
            key | evidence | {"row_index": 0, "place": "anywhere", "effect_z": 9, "neutral_flip_rate": 0}
        ]
    return tables


def write_runs(root, runs, classes="ab", head="single-label", **tables):
    """`runs` has the rows of each run id. `tables` has the rows of any other table."""
    create_store(store := Store.at(root))
    rows = [
        {"run_id": run_id, "part_id": run_id, "row_index": index, "part_row": index, "doc_id": f"d{index}"} | each
        for run_id, own in runs.items()
        for index, each in enumerate(own)
    ]
    files = []
    for table, content in ({"corpus": rows, "documents": rows} | tables).items():
        files.append(StoredFile(table=table, path=f"runs/{next(iter(runs))}/{table}.parquet"))
        store.publish_table(files[-1].path, pa.Table.from_pylist(content, TABLES[table]))
    idf = Frequencies(table_id="none", doc_count=0)
    shared = {"audit": None, "model": "tiny", "precision": "fp32", "engine": "tuned", "idf_source": "paper"}
    shared |= {"settings": {}, "classes": list(classes), "head": head, "thresholds": {}, "max_length": 512}
    shared |= {"created_at": datetime(2026, 1, 1, tzinfo=UTC), "token_idf": idf, "word_idf": idf}
    for run_id, own in runs.items():
        manifest = Manifest(run=RunFacts(run_id=run_id, doc_count=len(own), **shared), files=files)
        append_manifest(store, run_id, lambda _, manifest=manifest: manifest)
    return root
