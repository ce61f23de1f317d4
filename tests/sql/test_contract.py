"""Users' queries rest on these names, and their stores on this format. Add to both; never change either."""

import shutil
from pathlib import Path

import pytest

from saliency_ops import connect, sql
from saliency_ops.flows.cli import main
from saliency_ops.tasks.store import Store, create_store

FORMAT_1 = Path(__file__).parent / "stores" / "format-1"
ROW = "row_index doc_id"
SCORED = "explainer method target"
RANKED = "doc_count score_sum idf weight rank"
VIEWS = {
    "runs": "window_end precision engine idf_source doc_count settings classes max_length created_at head thresholds"
    " series_id timezone is_current skipped_count failed_count has_tokens explainer_versions foil accepted",
    "documents": f"{ROW} text label predicted probability logits token_count is_truncated status reason meta source"
    " text_pair image is_correct value answer_start answer_end unread_count window_count served",
    "alerts": "alert rank message explainer method target word value",
    "findings": "kind severity target cue doc_count impact message advice command examples rank",
    "checks": "kind tested_count smallest_effect message",
    "label_issues": f"{ROW} label suggested score words rank",
    "images": f"{ROW} image image_bytes mask_bytes patch_rows patch_columns",
    "predictions": f"{ROW} class logit probability is_predicted is_label",
    "token_scores": f"{ROW} {SCORED} position token_id token segment char_start char_end is_special score"
    " patch_row patch_column entity foil",
    "word_scores": f"{ROW} {SCORED} word segment char_start char_end score entity foil",
    "sentence_scores": f"{ROW} {SCORED} segment char_start char_end sentence score entity foil",
    "confusion_words": "explainer method label predicted word cell_count doc_count contrast_count score_sum score idf"
    " weight rank",
    "entities": f"{ROW} entity class char_start char_end text probability is_correct",
    "labelled_entities": f"{ROW} entity class char_start char_end text is_found",
    "entity_accuracy": "class entity_count predicted_count label_count right_count precision recall f1",
    "entity_evidence": f"{SCORED} entity_count own_share context_count own_words context_words",
    "entity_words": f"{SCORED} part word {RANKED}",
    "class_tokens": f"{SCORED} token_id token {RANKED}",
    "class_words": f"{SCORED} word {RANKED}",
    "token_overlap": "explainer method k shared_count overlap",
    "shortcuts": "target word words doc_count predicted_share label_share label_skew insertion_count flip_rate ci_low"
    " ci_high removal_count removal_rate removal_ci_low removal_ci_high is_accepted rank verdict reason form"
    " beats_neutral"
    " place effect neutral_flip_rate clear_flip_rate link stand_ins stand_in_effect error_rate",
    "interventions": "target word row_index action is_flipped",
    "identity_swaps": "row_index identity original counterpart swapped_text swapped_text_pair predicted"
    " swapped_predicted is_changed weight",
    "truncation_trials": f"{ROW} unread_count label predicted whole_predicted control_predicted is_changed is_correct"
    " is_whole_correct",
    "game_steps": f"{ROW} {SCORED} draw game fraction hidden_count predicted probability is_correct is_unchanged"
    " change sample_weight entity foil",
    "game_curves": "explainer method game fraction doc_count accuracy agreement probability change",
    "layer_scores": f"{ROW} {SCORED} layer position token score",
    "diagnostics": f"{ROW} {SCORED} diagnostic value",
    "layer_coherence": "layer token_count coherence own_probability",
    "metric_results": f"{ROW} {SCORED} label predicted_on_whole draw metric part value weight predicted sample_weight",
    "metrics": "explainer method metric basis doc_count value ci_low ci_high",
    "metric_differences": "explainer method baseline metric basis doc_count value ci_low ci_high",
}


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    create_store(store := Store.at(tmp_path_factory.mktemp("store")))
    return connect(str(store))


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_over_no_runs_is_empty_and_has_its_columns(empty, view):
    columns = ", ".join(f'"{name}"' for name in f"run_id audit model window_start {VIEWS[view]}".split())
    assert empty.execute(f"select {columns} from {view}").fetchall() == []


def test_every_view_and_macro_file_is_loaded():
    folder = Path(sql.__file__).parent
    paths = [*folder.glob("views/*.sql"), *folder.glob("macros/*.sql")]
    assert paths and [path.name for path in paths if path.read_text() not in sql.definitions()] == []


def test_a_store_of_format_1_opens_whole():
    """A series of two windows with three explainers. The second's first run is superseded, and a row of it forgotten.

    Its three texts have 7, 8 and 7 positions, two of them special, and five words each. The model has 4 blocks.
    """
    views = connect(FORMAT_1)
    counts = {view: views.execute(f"select count(*) from (select * from {view})").fetchall()[0][0] for view in VIEWS}
    assert views.execute("select doc_id, text, label, status, meta from documents order by doc_id").fetchall() == [
        ("1", "The film is good.", "positive", "ok", {"topic": "film"}),
        ("2", "Awful, unbelievably dull!", "negative", "ok", {"topic": "book"}),
        ("3", "", None, "skipped", {"topic": "film"}),
        ("4", "The plot is bad.", "negative", "ok", {"topic": "film"}),
    ]
    del counts["checks"]  # what can still be looked for in an old run grows with each kind of finding
    assert counts == {
        "runs": 2,
        "documents": 4,
        "alerts": 1,  # of the empty row
        "findings": 0,
        "label_issues": 2,  # the predictions that are wrong
        "images": 0,
        **dict.fromkeys(["entities", "labelled_entities", "entity_accuracy", "entity_evidence", "entity_words"], 0),
        "predictions": 3 * 2,
        "token_scores": 3 * (7 + 8 + 7),
        "word_scores": 3 * 15,
        "sentence_scores": 0,  # until the audit is repeated
        "class_tokens": 3 * (5 + 6 + 5),
        "class_words": 3 * 15,
        "confusion_words": 3 * 15,  # no cell has two documents of one window
        "token_overlap": 3 * 100,  # only the first window has two classes
        "shortcuts": 8,
        "interventions": 16,
        "identity_swaps": 0,
        "truncation_trials": 0,
        "game_steps": 3 * 4 * 2 * 21,  # documents, explainers with random, games, steps
        "game_curves": 2 * 4 * 2 * 21,
        "layer_scores": 4 * (7 + 8 + 7),
        "diagnostics": 3,
        "layer_coherence": 2 * 5,
        "metric_results": 3 * 4,
        "metrics": 2 * 4 * 3,
        "metric_differences": 2 * 4 * 3 * 3,
    }
    assert connect(FORMAT_1, superseded=True).execute("select count(*) from runs").fetchall() == [(3,)]


@pytest.mark.parametrize("command", ["runs", "verify", "report --run=3fd11287", "prune --dry-run"])
def test_the_commands_take_a_store_of_format_1(tmp_path, monkeypatch, command):
    shutil.copytree(FORMAT_1, tmp_path / "saliency-store")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("saliency_ops.flows.cli.interrupt_on_signals", lambda: None)
    assert main(command.split()) == 0


def test_verify_drops_the_trials_of_format_1_when_one_of_their_files_is_damaged(tmp_path, monkeypatch, capsys):
    shutil.copytree(FORMAT_1, store := tmp_path / "saliency-store")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("saliency_ops.flows.cli.interrupt_on_signals", lambda: None)
    next(store.glob("runs/3fd11287*/results/shortcuts-*/cues.parquet")).write_bytes(b"torn")
    assert main(["verify"]) == 0 and "an earlier release made them" in capsys.readouterr().out
    assert main(["verify", "--dry-run"]) == 0
    assert connect(store).sql("from shortcuts where run_id like '3fd11287%'").fetchall() == []
