"""What each stage and command costs when one dimension of its job is ten times as large.

The model is tiny and works in the command's own process, so that neither hides the pipeline. Time is CPU seconds after
the start-up, and memory the peak of the resident set.
"""

import argparse
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import astuple, dataclass, replace
from datetime import timedelta
from pathlib import Path

from benchmarks.common.data import write_rows
from benchmarks.common.machine import machine
from benchmarks.common.results import markdown_table
from benchmarks.speed.made_up_corpus import FIRST_DAY, made_up_rows, write_day, write_model
from benchmarks.speed.meter import WHOLE, Cost, Costs, warm_process
from saliency_ops import connect, sql
from saliency_ops.flows.embedded import prefect_api

FACTOR, MOST_TIME, MOST_MEMORY = 10, 12, 1.2
EXPLAINERS = "attcat cat gradcam gradsam rollout raw-attention att-grads grads generic-attention attention-gradcam"
_VIEWS = re.findall(r"create or replace temp view ([a-z]\w*)", sql.definitions())
_WITH_A_MODEL = "audit", "backfill", "check"
# Each command's memory starts from what it imports itself, so those without a model get a process without torch.
_LIGHT = [f"saliency_ops.flows.commands.{name}" for name in ("query", "runs")]
_HEAVY = [
    *(f"saliency_ops.flows.{name}" for name in ("audit", "backfill", "check")),
    *(f"saliency_ops.tasks.audit.{name}" for name in ("worker", "cue_job")),
    *("prefect.flow_engine", "transformers.models.distilbert.modeling_distilbert"),
]


@dataclass(frozen=True)
class Size:
    documents: int = 4_000  # of each window
    words: int = 20  # of each document
    files: int = 40  # of each window
    classes: int = 4
    windows: int = 1
    explainers: int = 1
    games: int = 20
    trials: int = 1_000


# Each dimension's field of `Size`, and the usual size.
DIMENSIONS = {
    "documents": ("documents", Size()),
    "length": ("words", Size(10, 2_000, files=1, games=1, trials=60)),
    "files": ("files", Size()),
    "classes": ("classes", Size()),
    "windows": ("windows", Size(400, files=1, windows=2, games=5, trials=200)),
    "explainers": ("explainers", Size()),
}


def commands(size: Size, folder: Path, model: Callable[[int, int], Path]) -> Iterator[tuple[str, list[str]]]:
    """In the order in which they run."""
    days, own = [str(FIRST_DAY + timedelta(day)) for day in range(size.windows)], model(size.classes, 0)
    given = [f"{folder}/corpus/{{date}}/*.jsonl", "--id=id", "--keep=desk", "--workers=0", "--precision=fp32"]
    given += [f"--judge={own}", f"--games={size.games}", f"--trials={size.trials}", f"--model={own}"]
    given += [f"--explainer={each}" for each in EXPLAINERS.split()[: size.explainers]]
    given += ["--long=windows"] * (size.words > Size.words)
    is_series, last = size.windows > 1, [*given, f"--date={days[-1]}"]
    auditing = ["backfill", *given, f"--from={days[0]}", f"--to={days[-1]}"] if is_series else ["audit", *last]
    yield "audit", auditing
    yield "the same again", auditing
    yield "runs", ["runs"]
    for view in _VIEWS:  # every column of every row
        yield f"query {view}", ["query", f"select max(hash(each)) from {view} as each"]
    yield "report", ["report", f"--out={folder}/report.html"]
    yield "export label-issues", ["export", "label-issues", f"--out={folder}/issues.csv"]
    training = f"{folder}/corpus/{days[0]}/*.jsonl"
    yield "export counterexamples", ["export", "counterexamples", training, f"--out={folder}/counterexamples.csv"]
    yield "verify", ["verify"]
    yield "label", ["label", f"{folder}/labels.jsonl", "--id=id", "--no-report"]
    yield "forget", ["forget", f"--ids={folder}/ids.txt"]
    if is_series:
        yield "compare", ["compare", f"{days[0]}..{days[-2]}", days[-1]]
    else:
        yield "audit of a run to compare", ["audit", *last, "--name=copy", "--games=0", "--trials=0", "--no-report"]
        with connect(folder / "store") as views:
            run_ids = [run_id for (run_id,) in views.execute("select run_id from runs order by created_at").fetchall()]
        yield "compare", ["compare", *run_ids]
        models = f"--model={model(size.classes, 1)}", f"--against={own}"
        yield "check", ["check", *last, *models, f"--html={folder}/check.html"]
    yield "prune", ["prune", "--keep-tokens=0", "--grace=0"]


def write_inputs(size: Size, folder: Path) -> None:
    """A tenth of the documents get a late label, and one in a hundred is forgotten."""
    for day in range(size.windows):
        write_day(folder / "corpus", day, made_up_rows(size.words, size.classes, day), size.documents, size.files)
    ids = [f"d{day}-{row}" for day in range(size.windows) for row in range(size.documents)]
    write_rows(folder / "labels.jsonl", ({"id": each, "label": "class1"} for each in ids[::10]))
    (folder / "ids.txt").write_text("".join(f"{each}\n" for each in ids[::100]))


def cell(usual: Cost | None, large: Cost | None, bounds_memory: bool) -> str:
    """The ratios of time and of memory. A miss is bold."""
    if usual is None or large is None:
        return ""
    time, memory = round(large.seconds / usual.seconds, 1), round(large.megabytes / usual.megabytes, 2)
    marks = "**" * (time > MOST_TIME), "**" * (bounds_memory and memory > MOST_MEMORY)
    return f"{marks[0]}{time:.1f}{marks[0]}, {marks[1]}{memory:.2f}{marks[1]}"


def table(measured: dict[str, tuple[Costs, Costs]]) -> str:
    first = next(iter(measured.values()))[0]
    rows = [
        [
            name,
            f"{first[name].seconds:.1f} s, {first[name].megabytes:,.0f} MB" if name in first else "",
            *(cell(usual.get(name), large.get(name), each != "length") for each, (usual, large) in measured.items()),
        ]
        for name in dict.fromkeys(name for usual, _ in measured.values() for name in usual)
    ]
    return markdown_table(["", "At the usual size", *map(str.capitalize, measured)], rows)


def least(rounds: Sequence[Costs]) -> Costs:
    """Whatever else a machine does can only add to a cost."""
    return {
        name: Cost(min(each[name].seconds for each in rounds), min(each[name].megabytes for each in rounds))
        for name in rounds[0]
    }


def measure(dimensions: Sequence[str], wanted: str, scale: int, folder: Path) -> dict[str, tuple[Costs, Costs]]:
    def model(class_count: int, seed: int) -> Path:
        if not (path := folder / f"model-{class_count}-{seed}").exists():
            write_model(path, class_count, seed)
        return path

    def costs_at(size: Size) -> Costs:
        own = folder / "-".join(map(str, astuple(size)))
        if (kept := own / "costs.json").exists():
            return {name: Cost(*cost) for name, cost in json.loads(kept.read_text()).items()}
        shutil.rmtree(own, ignore_errors=True)
        write_inputs(size, own)
        print(size, file=sys.stderr)
        costs: Costs = {}
        for name, arguments in commands(size, own, model):
            if name.startswith("audit") or re.search(wanted, name):
                run = heavy if arguments[0] in _WITH_A_MODEL else light
                found = run([*arguments, f"--store={own}/store"], own / f"{name}.log")
                costs[name] = found.pop(WHOLE)
                costs |= {f"{name}: {stage}": cost for stage, cost in found.items() if name == "audit"}
                print(f"  {name}: {costs[name].seconds:.1f} s, {costs[name].megabytes:,.0f} MB", file=sys.stderr)
        kept.write_text(json.dumps({name: astuple(cost) for name, cost in costs.items()}))
        return costs

    measured = {}
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        stack.enter_context(prefect_api())
        heavy, light = (stack.enter_context(warm_process(modules)) for modules in (_HEAVY, _LIGHT))
        for dimension in dimensions:
            field, size = DIMENSIONS[dimension]
            size = replace(size, documents=size.documents * scale)
            measured[dimension] = costs_at(size), costs_at(replace(size, **{field: FACTOR * getattr(size, field)}))
    return measured


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dimensions", nargs="+", choices=list(DIMENSIONS), default=list(DIMENSIONS))
    parser.add_argument("--commands", default="", metavar="REGEX", help="beside the audits, run only those that match")
    parser.add_argument("--scale", type=int, default=1, help="times the usual number of documents")
    parser.add_argument("--rounds", type=int, default=2, help="each figure is the least of so many")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the stores, logs and figures, to go on from")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folders = [(options.keep or Path(scratch)).resolve() / str(number) for number in range(options.rounds)]
        rounds = [measure(options.dimensions, options.commands, options.scale, folder) for folder in folders]
    measured = {
        name: (least([each[name][0] for each in rounds]), least([each[name][1] for each in rounds]))
        for name in options.dimensions
    }
    print(f"{machine()}\n\nTen times the dimension costs so many times the time, and the memory:\n\n{table(measured)}")


if __name__ == "__main__":
    main()
