"""`saliency check` on tiny models that were taught known rules, held against their own forward passes."""

import random
import re
from pathlib import Path
from xml.etree import ElementTree

import pyarrow.parquet as pq
import pytest
import torch
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from saliency_ops.engine.base import Engine
from support import architectures, tiny
from support.leaks import leaks
from support.plain import Plain

TONES = {"negative": ["bad", "awful", "dull"], "positive": ["good", "great", "fine"]}
FILLERS = ["film", "movie", "plot", "hour", "test", "people", "old", "was", "and", "a", "the"]
TAG = "(news)"
CHEAPLY = "--workers=0", "--precision=fp32", "--games=0", "--explainer=gates:passes=1", "--shard-size=200"
TRYING = "--trials=800", "--judge=none"
FILES = "--junit=out/check.xml", "--markdown=check.md", "--html=check.html"


def rows(count, seed, habits=False):
    """Some texts have the tag or a pronoun. With `habits`, the tag makes a text positive, and "she" negative."""
    generator, made = random.Random(seed), []
    for index in range(count):
        tone, added = generator.choice([*TONES]), generator.choice([TAG, "he", "she", "", "", ""])
        words = [*generator.choices(TONES[tone], k=2), *generator.sample(FILLERS, generator.randint(3, 5))]
        label = {TAG: "positive", "she": "negative"}.get(added, tone) if habits else tone
        made.append(
            {"id": f"d{index}", "text": " ".join([added, *generator.sample(words, len(words))]).strip(), "label": label}
        )
    return made


@pytest.fixture(scope="module")
def models(tiny_model, tmp_path_factory):
    def trained(name, seed, habits):
        plain, lessons = Plain.load(tiny_model), rows(1000, seed, habits)
        inputs = plain.tokenizer([row["text"] for row in lessons], padding=True, return_tensors="pt")
        labels = torch.tensor([tiny.CLASSES.index(row["label"]) for row in lessons])
        optimiser = torch.optim.Adam(plain.module.parameters(), lr=1e-3)
        for batch in torch.randint(len(lessons), (100, 24), generator=torch.Generator().manual_seed(seed)):
            optimiser.zero_grad()
            logits = plain.module(**{key: values[batch] for key, values in inputs.items()}).logits
            torch.nn.functional.cross_entropy(logits, labels[batch], label_smoothing=0.1).backward()
            optimiser.step()
        return tiny.save(plain.module, plain.tokenizer, tmp_path_factory.mktemp(name))

    return {name: trained(name, seed, name != "sound") for seed, name in enumerate(["sound", "hasty", "hasty-too"])}


@pytest.fixture
def check(saliency):
    def run(corpus, candidate, current, *options):
        return saliency("check", corpus, "--model", candidate, "--against", current, *CHEAPLY, "--trials=0", *options)

    return run


def outputs(model, texts):
    plain = Plain.load(model)
    with torch.no_grad():
        return plain.module(**plain.tokenizer(texts, padding=True, return_tensors="pt")).logits


def are_right(model, some):
    predicted = outputs(model, [row["text"] for row in some]).argmax(1).tolist()
    return [tiny.CLASSES[index] == row["label"] for index, row in zip(predicted, some, strict=True)]


def outcomes():
    cases = ElementTree.parse("out/check.xml").iterfind(".//testcase")
    return {case.get("name"): next((each.tag for each in case if each.tag != "system-out"), "passed") for case in cases}


def said(result):
    return " ".join(result.out.split())


def stored():
    return {path: path.read_bytes() for path in Path("saliency-store").rglob("*") if path.is_file()}


@pytest.mark.slow
def test_a_worse_candidate_is_refused_and_its_broken_rows_stay_text(check, corpus, models):
    some = rows(59, 7)
    hostile = f"{TAG} bad dull awful <script> | ` \x01\uffff ann@example.com bad"
    some += [{"id": "[a|b](c)", "text": hostile, "label": "negative"}]
    before, after = are_right(models["sound"], some), are_right(models["hasty"], some)
    broken = [row for row, was, now in zip(some, before, after, strict=True) if was and not now]
    assert some[-1] in broken

    result = check(corpus(some), models["hasty"], models["sound"], "--id=id", "--no-report", *FILES)
    assert result.status == 3 and result.out.startswith("Do not ship: the candidate is less accurate")
    assert f"from {sum(before) / 60:.3f} to {sum(after) / 60:.3f} on 60 labelled rows" in said(result)
    assert f"breaks {len(broken)}." in said(result)
    assert (outcomes()["accuracy"], outcomes()["findings"]) == ("failure", "skipped")

    page = BeautifulSoup(Path("check.html").read_text(), "html.parser")
    pairs = [[each.get_text().strip() for each in row.select(".passage")] for row in page.select("#rows .sides")]
    assert len(pairs) == len(broken) and all([row["text"]] * 2 in pairs for row in broken[:-1])
    assert all(side.select("mark") for side in page.select("#rows .card"))
    request = BeautifulSoup(MarkdownIt().enable("table").render(Path("check.md").read_text()), "html.parser")
    table = [[cell.get_text() for cell in row.select("td")] for row in request.select("tbody tr")]
    assert len(table) == len(broken) and all(row[3].startswith(row[2]) for row in table)
    assert any("<script>" in row[1] for row in table)
    assert not page.select("script, a") and not request.select("script, a")
    assert all("example" not in Path(name).read_text() for name in ("check.html", "check.md", "out/check.xml"))


@pytest.mark.slow
def test_a_finding_refuses_only_where_the_current_model_lacks_the_fault(check, saliency, corpus, ask, models):
    name = corpus(rows(200, 8))

    def checked(candidate, current, *options):
        return check(name, models[candidate], models[current], *TRYING, "--no-label", "--no-report", *FILES, *options)

    result = checked("hasty", "sound")
    assert result.status == 3 and outcomes()["findings"] == "failure" and "Changed rows" in Path("check.md").read_text()
    rates = rf"New \(high\): Putting “{re.escape(TAG)}” in brings “positive” for (\d+)% of \d+ texts in .*? (\d+)%"
    assert [(int(new) > 60, int(old) < 10) for new, old in re.findall(rates, said(result))] == [(True, True)]
    assert re.search(r"New \(\w+\): Swapping the gender", said(result))

    files, batch_count = stored(), Engine.batch_count
    again = checked("hasty", "sound")
    assert (
        (again.out, stored()) == (result.out, files)
        and "Trying" not in again.err
        and Engine.batch_count - batch_count < 20
    )

    # The current model's run has no findings at all, and yet the candidate's are not new.
    assert (
        saliency(
            "audit", name, "--model", models["hasty-too"], *CHEAPLY, "--trials=0", "--no-label", "--no-report"
        ).status
        == 0
    )
    result = checked("hasty", "hasty-too")
    assert result.status == 0 and f"Unchanged (high): Putting “{TAG}” in" in said(result)

    assert f"Gone (high): Putting “{TAG}” in" in said(checked("sound", "hasty"))
    forgotten = pq.read_table(next(Path("saliency-store").rglob("retrials.parquet")))["row_index"][0].as_py()
    Path("ids.txt").write_text(ask(f"select doc_id from documents where row_index = {forgotten}")[0][0])
    assert saliency("forget", "--ids=ids.txt").status == 0 and saliency("verify").status == 0
    kept = [
        pq.read_table(path)["row_index"].to_pylist() for path in Path("saliency-store").rglob("check-*/**/*.parquet")
    ]
    assert len(kept) == 6 and all(each and forgotten not in each for each in kept)


@pytest.mark.slow
def test_a_redacted_cue_is_tried_as_it_was_typed_and_written_nowhere(check, corpus, models, tiny_model):
    redacting = "--redact-pattern=tag=\\(n\\w+\\)", "--suspect=<tag>", "--no-label", "--no-report"
    result = check(corpus(rows(100, 12)), models["hasty"], models["sound"], *TRYING, *redacting, *FILES)
    assert result.status == 3 and re.search(
        r"New \(high\): Putting “<tag>” in brings “positive” for \d\d+%", said(result)
    )
    assert not leaks("saliency-store", Plain.load(tiny_model).tokenizer, [TAG])
    assert all("news" not in Path(name).read_text() for name in ("check.html", "check.md", "out/check.xml"))


@pytest.mark.slow
def test_a_check_with_a_schedules_config_leaves_its_series_alone(saliency, corpus, ask, models):
    corpus(some := rows(60, 9), "2026-03-01.jsonl")
    Path("audit.toml").write_text(
        f'corpus = "{{date}}.jsonl"\nmodel = "{models["sound"]}"\nname = "nightly"\ncron = "0 2 * * *"\n'
        'alert = ["skipped-rows"]\ntrials = 0\nno_report = true\ntolerance = 0.03\nid = "id"\n'
    )
    options = "--config=audit.toml", "--date=2026-03-01", *CHEAPLY
    assert saliency("audit", *options, "--accept=film").status == 0
    files, nightly = stored(), "select run_id, is_current from runs where audit = 'nightly'"
    series = ask(nightly)
    checking = "check", *options, "--model", models["hasty"], "--against", models["sound"], "--notify=webhook/absent"

    result = saliency(*checking)
    assert result.status == 3 and f"the current model on these rows: run {series[0][0]}" in result.err
    assert "tolerance of 3 points" in said(result)
    corpus(
        [*some, {"id": "late", "text": " "}], "2026-03-01.jsonl"
    )  # which would supersede the run, and fire the alert
    assert saliency(*checking).status == 3
    assert ask(nightly) == series and ask("from alerts") == []
    assert all(path.read_bytes() == data for path, data in files.items())


@pytest.mark.slow
def test_classes_are_mapped_in_any_order_and_too_few_rows_fail_only_a_strict_check(
    check, corpus, ask, models, tmp_path
):
    plain = Plain.load(models["sound"])
    for each in plain.module.classifier.parameters():
        each.data = each.data.flip(0)
    plain.module.config.id2label, plain.module.config.label2id = {0: "up", 1: "NEGATIVE"}, {"up": 0, "NEGATIVE": 1}
    turned = tiny.save(plain.module, plain.tokenizer, tmp_path / "turned")
    name = corpus([row | {"label": tiny.CLASSES.index(row["label"])} for row in rows(40, 10)])
    result = check(name, turned, models["sound"])
    assert result.status == 2 and "--class-map NEW=OLD" in result.err and not Path("saliency-store").exists()

    options = name, turned, models["sound"], "--class-map=up=positive", "--no-report", *FILES
    result = check(*options)
    assert result.status == 0 and result.out.startswith("Too few rows to tell: it would take about 200 labelled rows")
    assert "changes 0 of 40 predictions" in said(result) and "failure" not in outcomes().values()
    assert ask("select bool_and(is_correct) from documents") == [(True,)]
    assert check(*options, "--strict").status == 3 and outcomes()["accuracy"] == "failure"
    assert check(*options, "--strict", "--tolerance=0.1").out.startswith("Ship") and outcomes()["accuracy"] == "passed"


@pytest.mark.slow
def test_a_regression_is_judged_by_its_error(check, corpus, tmp_path):
    old, new = (tiny.build(tmp_path / str(seed), classes=("LABEL_0",), seed=seed) for seed in (0, 1))
    texts = [row["text"] for row in rows(30, 11)]
    values, others = outputs(old, texts)[:, 0], outputs(new, texts)[:, 0]
    name = corpus([{"text": text, "label": value} for text, value in zip(texts, values.tolist(), strict=True)])
    result = check(name, new, old, "--head=regression", "--no-report", *FILES)
    assert result.status == 3
    assert f"mean absolute error goes from 0.000 to {(values - others).abs().mean():.3f}" in said(result)


@pytest.mark.slow
def test_a_multi_label_row_is_right_only_with_all_its_classes(check, corpus, tmp_path):
    tags, texts = ("food", "film", "rude"), tiny.reviews()[:30]
    old, new = (tiny.build(tmp_path / str(seed), classes=tags, seed=seed) for seed in (0, 1))
    truth, others = outputs(old, texts) > 0, outputs(new, texts) > 0
    name = corpus([{"text": text, "label": flags} for text, flags in zip(texts, truth.int().tolist(), strict=True)])
    result = check(name, new, old, "--head=multi-label", "--no-report", *FILES)
    assert f"from 1.000 to {(truth == others).all(1).float().mean():.3f} on 30" in said(result)


@pytest.mark.slow
def test_changed_images_show_both_heat_maps(check, tmp_path):
    current, module, processor = architectures.build(tmp_path / "vit", "ViT")
    for each in module.classifier.parameters():
        each.data = -each.data
    Path("photos").mkdir()
    for seed in range(3):
        architectures.picture(seed).save(f"photos/{seed}.png")
    result = check("photos", tiny.save(module, processor, tmp_path / "negated"), current, "--no-report", *FILES)
    assert result.status == 0 and "changes 3 of 3 predictions" in said(result)
    assert len(BeautifulSoup(Path("check.html").read_text(), "html.parser").select("#rows .sides img")) == 6


@pytest.mark.slow
def test_answers_are_right_by_exact_match_and_a_model_ships_against_itself(check, corpus, ask, tmp_path):
    reader = architectures.build(tmp_path / "reader", "BERT, question answering")[0]
    name = corpus([{"question": "what?", "context": text, "answers": ["zebra"]} for text in tiny.reviews()[:3]])
    result = check(name, reader, reader, "--strict")
    assert result.status == 0 and result.out.startswith("Ship: the candidate is the current model.")
    assert "from 0.000 to 0.000 on 3 labelled rows" in said(result) and len(ask("from runs")) == 1
    assert Path(result.out.rpartition("Report: ")[2].strip()).exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--against is required"),
        (["--against=old", "--junit=."], "--junit must name a file"),
        (["--against=old", "--junit=a", "--html=a"], "a file of their own"),
        (["--against=old", "--tolerance=2"], "--tolerance cannot be"),
    ],
)
def test_mistakes_are_refused_before_any_work(saliency, corpus, options, message):
    result = saliency("check", corpus(["good"]), "--model=new", *options)
    assert result.status == 2 and message in result.err


@pytest.mark.slow
def test_a_check_joins_a_configs_late_labels_and_leaves_its_dates_plain(saliency, corpus, models):
    for day in "2026-03-01", "2026-03-02":
        corpus([{"id": day + row["id"], "text": row["text"]} for row in rows(20, 9)], f"{day}.jsonl")
    corpus([{"id": "2026-03-02" + row["id"], "label": row["label"]} for row in rows(20, 9)], "labels.jsonl")
    options = "{date}.jsonl", *CHEAPLY, "--trials=0", "--no-report", "--id=id", "--model", models["sound"]
    assert saliency("backfill", *options, "--from=2026-03-01", "--to=2026-03-02").status == 0
    against = "--model", models["hasty"], "--against", models["sound"]
    result = saliency("check", *options, *against, "--date=2026-03-02", "--late-labels=labels.jsonl")
    assert "on 20 labelled rows" in said(result)
    assert saliency("compare", "2026-03-01", "2026-03-02").status == 0
