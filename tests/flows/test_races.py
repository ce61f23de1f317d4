"""One command runs between two steps of another, or a command is killed between two of its own."""

import json
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from saliency_ops.flows import launch
from saliency_ops.tasks.store import Store
from saliency_ops.tasks.store.backends import Folder
from saliency_ops.tasks.upkeep import turns
from saliency_ops.tasks.upkeep.forgetting import Search, record_intent

pytestmark = pytest.mark.slow

STORE = Path("saliency-store")
WORDS = ["apple", "banana", "cherry", "damson", "elder", "fig"]
LABELS = "select doc_id, label from documents where label is not null"
IDS = "select list(doc_id order by doc_id) from documents"


@contextmanager
def before(change, action):
    """Acts once, just before the first write or delete that matches."""
    write, delete, left = Folder.write, Folder.delete, [action]

    def reach(step):
        if left and re.match(change, step):
            left.pop()()

    def writing(folder, path, *rest, **options):
        reach(f"write {path}")
        return write(folder, path, *rest, **options)

    def deleting(folder, paths):
        for path in paths:
            reach(f"delete {path}")
            delete(folder, [path])

    with patch.multiple(Folder, write=writing, delete=deleting):
        yield
    assert not left, f"nothing did {change}"


@contextmanager
def overtaken(change, command):
    """The other command goes as far as it can: to its end, or until it waits for its turn."""
    has_stopped, started = threading.Event(), []

    def start():
        started.append(thread.submit(command))
        started[0].add_done_callback(lambda _: has_stopped.set())
        has_stopped.wait()

    clock = SimpleNamespace(sleep=lambda _: (has_stopped.set(), time.sleep(0.05)))
    with ThreadPoolExecutor(1) as thread, patch.object(turns, "time", clock), before(change, start):
        yield
        started[0].result()


def kill():
    raise KeyboardInterrupt


@pytest.fixture
def arrive(audit):
    """Audits the first so many files, of one row each."""

    def run(count):
        for number, word in enumerate(WORDS):
            if number >= count:
                Path(f"{number}.jsonl").unlink(missing_ok=True)
            elif not Path(f"{number}.jsonl").exists():
                Path(f"{number}.jsonl").write_text(json.dumps({"id": word, "text": f"the {word}"}))
        audit("*.jsonl", "--id=id", "--name=fruit", "--explainer=gradcam", "--idf=corpus")

    return run


@pytest.fixture
def label(saliency):
    def run(value, *options, status=0):
        Path("labels.csv").write_text(f"id,label\napple,{value}\n")
        assert saliency("label", "labels.csv", "--id=id", "--no-report", *options).status == status

    return run


@pytest.fixture
def forget(saliency):
    def run(word, status=0):
        Path(f"{word}.txt").write_text(word)
        assert saliency("forget", f"--ids={word}.txt").status == status

    return run


def test_a_label_that_comes_while_late_data_is_committed_is_kept(arrive, label, ask):
    arrive(3)
    with overtaken("write log/", lambda: label("positive")):
        arrive(4)
    assert ask(LABELS) == [("apple", "positive")]
    with overtaken("write .*/labels/", lambda: arrive(5)):
        label("negative")
    assert ask(LABELS) == [("apple", "negative")]


def test_a_superseded_run_that_is_audited_again_has_the_latest_label(arrive, label, ask):
    arrive(3), label("positive")
    ((first,),) = ask("select run_id from runs")
    arrive(4), label("negative", f"--run={first}"), arrive(3)
    assert ask(LABELS) == [("apple", "negative")]
    with overtaken("write .*/labels/", lambda: (arrive(4), label("positive"), label("negative"))):
        label("positive")  # the earlier of the three, though it is stored last
    arrive(3)
    assert ask(LABELS) == [("apple", "negative")]


def test_an_interrupted_label_does_not_come_back_over_a_later_one(arrive, label, ask):
    arrive(3), label("positive")
    with before("write manifests/", kill):
        label("negative", status=130)
    label("positive"), arrive(3)
    assert ask(LABELS) == [("apple", "positive")]


def test_an_audit_that_is_slow_to_start_does_not_hide_a_file_that_came_meanwhile(arrive, ask):
    arrive(2)
    create_store, later = launch.create_store, [4]
    with patch.object(launch, "create_store", lambda store: (later and arrive(later.pop()), create_store(store))):
        arrive(3)
    assert ask(IDS) == [(WORDS[:4],)]


@pytest.mark.parametrize(("change", "earlier_prunes"), [("write manifests/", 0), ("delete runs/", 1)])
def test_a_prune_spares_a_run_that_an_audit_takes_up_again(arrive, saliency, ask, change, earlier_prunes):
    arrive(3), arrive(4)
    assert all(saliency("prune").status == 0 for _ in range(earlier_prunes))
    with overtaken(change, lambda: arrive(3)):
        assert saliency("prune", f"--grace={'0' if earlier_prunes else '7d'}").status == 0
    assert ask(IDS) == [(WORDS[:3],)] and saliency("verify", "--dry-run").status == 0


def test_two_erasures_at_once_bring_back_no_word(arrive, forget, ask):
    arrive(3)
    with overtaken("write .*/word_sums.rewrites/", lambda: forget("banana")):
        forget("apple")
    assert ask("select list(distinct word order by word) from class_words") == [(["cherry", "the"],)]


def test_an_erasure_during_a_commit_leaves_the_run_its_frequencies(arrive, forget, saliency, ask):
    arrive(3)
    with overtaken("write manifests/", lambda: forget("apple")):
        arrive(4)
    assert ask("select list(distinct word order by word) from class_words") == [([*WORDS[1:4], "the"],)]
    assert saliency("verify", "--dry-run").status == 0


def test_a_run_that_was_planned_after_the_search_hides_the_rows_while_they_are_erased(audit, corpus, saliency, ask):
    options = corpus([{"id": word, "text": word} for word in WORDS[:2]]), "--id=id", "--explainer=gradcam"
    audit(*options, "--name=one")
    found = Search(store := Store.at(STORE)).find({"apple"}, [], False)
    audit(*options, "--name=two")
    record_intent(store, found.erasure)
    with before("write manifests/", kill):
        assert saliency("prune").status == 130
    assert ask("select doc_id, text from documents") == [("banana", "banana")] * 2


@pytest.mark.parametrize("folder", ["manifests", "log"])
def test_a_killed_repair_of_a_record_does_not_leave_an_earlier_one_to_count(arrive, label, saliency, ask, folder):
    arrive(3), arrive(4), label("positive")
    newest_first = sorted(STORE.glob(f"{folder}/**/*.json"), key=lambda path: -path.stat().st_mtime)
    for path in newest_first[: 2 if folder == "manifests" else 1]:  # those of the labels and of the drift after them
        path.write_text("torn")
    with before(f"write {folder}/", kill):
        assert saliency("verify").status == 130
    assert saliency("verify").status == 0
    assert ask(IDS) == [(WORDS[:4],)] and ask(LABELS) == [("apple", "positive")]
