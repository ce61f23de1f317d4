"""Run the examples of each page in a folder of its own, and print what went wrong on each as JSON.

Tiny models lie there under the names that the manual uses, and a folder comes before the Hub's model of that name.
Each page starts with a small store of the example reviews. This is a program of its own because Prefect reads its
server's address only once.
"""

import csv
import io
import json
import shutil
import subprocess
import sys
import traceback
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

import saliency_ops
from saliency_ops import connect
from saliency_ops.engine.judge import DEFAULT_JUDGE
from saliency_ops.flows.cli import main
from saliency_ops.flows.embedded import prefect_api
from support import architectures, kinds, manual, taggers, tiny

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
ROW_COUNT = 12
# Later options overrule these.
CHEAPLY = {"idf": ["--workers=0"]} | {
    name: ["--workers=0", "--games=2", "--trials=100"] for name in ("audit", "backfill", "check")
}


def write_rows(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


def lay_out_models(folder):
    text = tiny.build(folder / "text")
    models = dict.fromkeys([SST2, "org/model", "acme/sentiment@v2"], text) | {DEFAULT_JUDGE: text.with_name("base")}
    for name, architecture, classes in [
        ("cross-encoder/ms-marco-MiniLM-L6-v2", "BERT", ("LABEL_0",)),
        ("distilbert/distilbert-base-cased-distilled-squad", "BERT, question answering", ()),
        ("google/vit-base-patch16-224", "ViT", ("zebra", "African elephant")),
    ]:
        models[name] = architectures.build(folder / name, architecture, classes)[0]
    models |= {
        "org/setfit-model": kinds.setfit(folder / "setfit"),
        "sentence-transformers/all-MiniLM-L6-v2": kinds.embedder(folder / "embedder"),
        "HuggingFaceTB/SmolLM2-135M-Instruct": kinds.causal(folder / "causal")[0],
        "google/flan-t5-small": kinds.encoder_decoder(folder / "t5")[0],
        "facebook/bart-large-mnli": kinds.nli(folder / "nli", "RoBERTa")[0],
    }
    models["dslim/bert-base-NER"] = taggers.build(folder / "tagger")
    for name, model in models.items():
        shutil.copytree(model, name)


def lay_out_corpora():
    rows = [json.loads(line) for line in tiny.REVIEWS.read_text().splitlines()[:ROW_COUNT]]
    write_rows("examples/reviews.jsonl", rows)
    shutil.copy(tiny.REVIEWS.with_name("scorer.py"), "examples")
    shutil.copy(tiny.REVIEWS.with_name("entities.conll"), "examples")
    for day in "2026-03-01", "2026-03-02", "2026-03-03":
        write_rows(f"logs/{day}/a.jsonl", [row | {"created_at": f"{day}T12:00"} for row in rows[:4]])
    write_rows("pairs.jsonl", [{"query": "was it good?", "passage": row["text"]} for row in rows[:4]])
    write_rows("squad.jsonl", [{"question": "what?", "context": row["text"], "answers": ["the"]} for row in rows[:2]])
    with Path("votes.csv").open("w", newline="") as file:
        votes = [(row["id"], "Peru", row["text"], index % 3 - 1) for index, row in enumerate(rows)]
        csv.writer(file).writerows([("id", "country", "comment", "vote"), *votes])
    Path("photos").mkdir()
    for seed, name in enumerate(["photo.jpg", "photos/a.png", "photos/b.png"]):
        architectures.picture(seed).save(name)


def saliency(name, *arguments):
    with redirect_stderr(notices := io.StringIO()):
        status = main([name, *CHEAPLY.get(name, []), *arguments])
    assert status == 0, f"saliency {name} {arguments} gave {status}: {notices.getvalue()}"


def run(block):
    if block.language == "sql":
        connect().execute(block.code).fetchall()
    elif block.language == "python":
        exec(block.code, {"__name__": "example"})
    elif block.language == "sh":
        for command in manual.commands(block.code):
            if arguments := manual.saliency_arguments(command):
                saliency(*arguments)
            else:
                subprocess.run(["bash", "-ec", command], check=True, stdout=subprocess.DEVNULL)


def problem_on(page):
    try:
        if page == "docs/guides/compare.md":  # it goes on from the backfill of the page before it
            run(next(each for each in manual.blocks("docs/guides/schedules.md") if "backfill" in each.code))
        for block in manual.blocks(page):
            if block.is_run:
                run(block)
    except (Exception, SystemExit):
        return traceback.format_exc()
    return None


def run_pages(root, pages):
    (start := root / "start").mkdir()
    with chdir(start):
        lay_out_models(root / "models")
        lay_out_corpora()
        saliency("audit", "examples/reviews.jsonl", "--model", SST2, "--id=id", "--keep=topic", "--no-report")
    problems = {}
    for number, page in enumerate(pages):
        with chdir(shutil.copytree(start, root / str(number))):
            problems[page] = problem_on(page)
    return problems


if __name__ == "__main__":
    saliency_ops.audit = partial(saliency_ops.audit, workers=0, games=2, trials=100)
    with prefect_api(), redirect_stdout(sys.stderr):
        found = run_pages(Path(sys.argv[1]), sys.argv[2:])
    print(json.dumps(found))
