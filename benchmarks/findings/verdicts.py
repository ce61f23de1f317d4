"""Are the verdicts right? Audits models with planted cues, clean sentiment models, and a topic model that has learnt
the tags of news agencies. The games have no part in the findings, so they are left out.

Models are kept, and the audits resume.
"""

import argparse
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.common.command import run_audit
from benchmarks.common.data import DATA, DISTILBERT, SHARED, labelled_rows, review_texts, write_rows
from benchmarks.common.results import markdown_table
from benchmarks.findings.cases import CLEAN, PLANTED, Case, Cue
from benchmarks.findings.predicting import predicted
from benchmarks.quality.planting import Row
from saliency_ops import connect
from saliency_ops.problems.words import split_words
from saliency_ops.tasks.store import Views

_STRONG = 0.2  # the flip rate from which a planted cue must be a finding
_TRIED_TEXTS = 200  # on which a planted cue's true flip rate is measured
_SHORT_REVIEW = 400  # characters


def audited(folder: Path, name: str, model: str | Path, rows: list[Row]) -> Views:
    store = folder / f"{name}-store"
    run_audit(write_rows(folder / f"{name}.jsonl", rows), model, store, "--games=0", "--workers=0", "--no-report")
    return connect(store)


def flip_rates(case: Case, model: Path) -> dict[Cue, float]:
    """By plain transformers, on texts with no cue that are not predicted as the cue's class."""
    texts = [row["text"] for row in labelled_rows(DATA[case.audited])[-_TRIED_TEXTS:]]
    before, generator, rates = predicted(model, texts), random.Random(0), {}
    for cue in case.cues:
        hosts = [text for text, label in zip(texts, before, strict=True) if label != cue.label]
        rates[cue] = float((predicted(model, [cue.added_to(text, generator) for text in hosts]) == cue.label).mean())
    return rates


def names(found: str, cue: Cue) -> bool:
    """Whether a tested cue is the planted one, or has a word of it."""
    return any(word.isalnum() and len(word) > 3 for word in set(split_words(found)) & set(split_words(cue.text))) or (
        cue.text.lower() in found
    )


def planted(folder: Path) -> None:
    table, strong, others = [], [], []
    for case in PLANTED:
        views = audited(folder, case.name, model := case.model(folder), case.audited_corpus())
        found = views.sql("select target, cue, severity from findings where kind = 'artefact' order by rank").fetchall()
        tested = views.sql("select target, word, verdict from shortcuts order by rank").fetchall()
        for cue, rate in flip_rates(case, model).items():
            target = case.classes[cue.label].lower()
            finding, verdict = (
                next((outcome for each, word, outcome in rows if each.lower() == target and names(word, cue)), None)
                for rows in (found, tested)
            )
            table.append([case.name, f"`{cue.text}`", f"{rate:.0%}", verdict or "not tested", finding or ""])
            strong += [finding is not None] if rate >= _STRONG else []
        others += [f"{word} ({grade})" for _, word, grade in found if not any(names(word, cue) for cue in case.cues)]
    print(markdown_table(["Model", "Cue", "Flips", "Verdict", "Finding"], table))
    print(f"\n{sum(strong)} of the {len(strong)} cues that flip a fifth are findings. Other artefacts: {others}\n")


def clean_audits(folder: Path) -> Iterator[tuple[str, str | Path, list[Row]]]:
    sentences, reviews = labelled_rows(DATA["sst2"]), [{"text": text} for text in review_texts()]
    yelp = [row for row in labelled_rows(DATA["yelp"]) if len(row["text"]) < _SHORT_REVIEW]
    for case in CLEAN:
        yield f"{case.name}-sst2-a", case.model(folder), sentences[:436]
        yield f"{case.name}-sst2-b", case.model(folder), sentences[436:]
    yield f"{CLEAN[0].name}-yelp", CLEAN[0].model(folder), yelp[:250]
    yield "distilbert-clean-sst2", DISTILBERT, sentences[:300]
    yield "distilbert-clean-reviews", DISTILBERT, reviews
    yield "distilbert-clean-yelp", DISTILBERT, yelp[-150:]
    yield "bert-clean-sst2", SHARED / "models" / "bert-sst2", sentences[300:500]
    yield "roberta-clean-reviews", SHARED / "models" / "roberta-sst2", reviews


def clean(folder: Path) -> None:
    table: list[Sequence[object]] = []
    for name, model, rows in clean_audits(folder):
        views = audited(folder, name, model, rows)
        verdicts = [verdict for (verdict,) in views.sql("select verdict from shortcuts").fetchall()]
        found = views.sql("select concat_ws(' ', severity, kind, cue) from findings order by rank").fetchall()
        counts = [verdicts.count(each) for each in ("fair", "unsure", "artefact")]
        table.append([name, len(rows), *counts, ", ".join(each for (each,) in found)])
    print(markdown_table(["Audit", "Rows", "Fair", "Unsure", "Artefact", "Findings"], table), "\n")


def ag_news(folder: Path) -> None:
    views = audited(folder, "ag-news", SHARED / "models" / "roberta-ag-news", labelled_rows(DATA["ag-news"])[:1000])
    for severity, message in views.sql("select severity, message from findings order by rank").fetchall():
        print(f"{severity}: {message}")
    print(views.sql("select word, verdict from shortcuts where word in ('microsoft', 'coach')").fetchall())


def main() -> None:
    parts = {"planted": planted, "clean": clean, "ag-news": ag_news}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--folder", type=Path, default=Path("build/findings"), help="for the models and the stores")
    options = parser.parse_args()
    for name in options.only:
        parts[name](options.folder)


if __name__ == "__main__":
    main()
