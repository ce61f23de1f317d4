"""A forgotten row without an id stays out of later readings of its file, and nobody else's row goes with it."""

import gzip
import json
import random
import shutil

import pytest

from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.corpus.staging import stage_corpus
from saliency_ops.tasks.settings import Reading
from saliency_ops.tasks.store import Store, create_store, paths
from saliency_ops.tasks.store.forgotten import Erasure, Forgotten, publish_erasure
from saliency_ops.tasks.store.parts import read_part


def chat(day, count=12, has_senders=True):
    """Every fourth message is the same, and comes from someone else."""
    texts = ["Thanks!" if row % 4 == 0 else f"Question {row} of day {day}" for row in range(count)]
    return [{"text": text} | ({"user": f"u{day}-{row}"} if has_senders else {}) for row, text in enumerate(texts)]


class Logs:
    def __init__(self, folder):
        self.folder, self.store = folder, Store.at(folder / "store")
        create_store(self.store)

    def read(self, rows, name="chat.jsonl", **options):
        """The rows as they are stored, from a file with these."""
        data = "".join(json.dumps(row) + "\n" for row in rows).encode()
        (self.folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        reading = Reading(corpus=str(self.folder / name), input_format="jsonl", **options)
        (part,) = stage_corpus(self.store, open_corpus(reading)).parts
        return read_part(self.store, part.path)

    def forget(self, rows, place, has_keys=True):
        stored = self.read(rows)
        if not has_keys:  # as the first release stored them
            shutil.rmtree(self.folder / "store" / paths.KEYS)
            stored = read_part(self.store, paths.part(stored[0]["part_id"]))
        marks = Forgotten(self.store).marks_for(stored, [stored[place]])
        erasure = Erasure(row_marks=marks, rows={stored[0]["part_id"]: [place]})
        publish_erasure(self.store, paths.FORGOTTEN, erasure)

    def left_out(self, rows, name="chat.jsonl"):
        return [place for place, row in enumerate(self.read(rows, name)) if row["text"] is None]


@pytest.fixture
def logs(tmp_path):
    return Logs(tmp_path)


@pytest.mark.parametrize(("has_senders", "has_keys"), [(True, True), (False, True), (True, False)])
@pytest.mark.parametrize("place", [0, 4, 11])
def test_it_stays_out_of_its_file_whatever_becomes_of_that(logs, place, has_senders, has_keys):
    rows, more = chat(1, 12, has_senders), chat(2, 8, has_senders)
    logs.forget(rows, place, has_keys)
    assert logs.left_out(rows, "chat.jsonl.gz") == logs.left_out(rows, "archive.jsonl") == [place]
    assert logs.left_out(rows + more) == logs.left_out(rows + more, "archive.jsonl.gz") == [place]
    assert logs.left_out(more + rows) == [8 + place]
    assert logs.left_out([*rows[:place], {"text": "Hello"}, *rows[place:]]) == [place + 1]
    assert logs.left_out([row | {"lang": "en"} for row in rows + more[:1]]) == [place]


@pytest.mark.parametrize(("has_senders", "has_keys"), [(True, True), (False, True), (True, False)])
@pytest.mark.parametrize("place", [0, 4])
def test_an_equal_text_of_someone_else_stays_in(logs, place, has_senders, has_keys):
    rows, other_day = chat(1, 12, has_senders), chat(2, 12, has_senders)
    logs.forget(rows, place, has_keys)
    assert logs.left_out(other_day) == logs.left_out(other_day, "other.jsonl") == []
    assert logs.left_out([*rows[:place], *rows[place + 1 :], *other_day]) == []  # it was deleted at the source too


def test_senders_alone_tell_two_files_of_the_same_texts_apart(logs):
    logs.forget(chat(1), 0)
    assert logs.left_out([row | {"user": f"other-{row['user']}"} for row in chat(1, 13)]) == []


def test_in_a_run_of_equal_rows_only_the_forgotten_one_goes(logs):
    rows = [{"text": text} for text in ["Hello", "Is it here?", *["Thanks!"] * 5]]
    logs.forget(rows, 6)
    assert logs.left_out(rows + rows[2:]) == [6]


def test_a_row_that_is_alone_of_its_kind_is_found_in_a_sorted_file_and_its_later_twin_is_not(logs):
    logs.forget(rows := chat(1, has_senders=False), 5)
    shuffled = random.Random(0).sample(rows, len(rows))
    assert logs.left_out(shuffled) == [shuffled.index(rows[5])]
    assert logs.left_out([*rows, rows[5]]) == [5]
    assert logs.left_out([*rows[:5], *rows[6:], rows[5]]) == []


def test_a_corrected_label_does_not_bring_it_back(logs):
    logs.forget(rows := [row | {"label": "a"} for row in chat(1)], 4)
    assert logs.left_out([row | {"label": "b"} for row in rows]) == [4]


def test_it_stays_out_of_a_filtered_reading_that_lacks_its_neighbours(logs):
    logs.forget(rows := chat(1), 4)
    taken = logs.read(rows, "renamed.jsonl", where="text = 'Thanks!'")
    assert [row["doc_id"] for row in taken] == ["renamed.jsonl:1", None, "renamed.jsonl:9"]


def test_a_file_of_one_short_row_is_known_only_by_its_name(logs):
    logs.forget(rows := [{"text": "Thanks!"}], 0)
    assert logs.left_out(rows, "chat.jsonl.gz") == [0] and logs.left_out(rows, "next-hour.jsonl") == []


def test_the_first_row_of_a_new_log_under_the_old_name_stays_in(logs):
    logs.forget(chat(1, has_senders=False), 0)
    assert logs.left_out([{"text": "Thanks!"}]) == []


def test_a_row_whose_other_fields_change_stays_out(logs):
    rows = [row | {"likes": 1} for row in chat(1)]
    rows[5]["text"] = "The soup was cold, and nobody came to our table for an hour."
    logs.forget(rows, 4), logs.forget(rows, 5)
    edited = [row | {"likes": 9} if place in (4, 5) else row for place, row in enumerate(rows)]
    assert logs.left_out(edited + chat(2, 1)) == [4, 5]


def test_a_file_of_two_rows_is_known_under_another_name(logs):
    logs.forget(rows := chat(1, 2), 0)
    assert logs.left_out(rows, "old.jsonl") == [0]


def test_a_transcript_that_only_starts_alike_keeps_its_rows(logs):
    script = ["Hello, how can I help?", "Hi", "What is your question?", "Thanks!", "You are welcome", "More?", "No"]
    one, other = ([{"text": text} for text in [*script, f"Order {number} is late"]] for number in (1, 2))
    logs.forget(one, 3)
    assert logs.left_out(other, "other.jsonl") == [] and logs.left_out(one, "renamed.jsonl") == [3]


def test_it_stays_out_when_another_column_is_read_as_the_text(logs):
    logs.forget(rows := chat(1), 4)
    read = logs.read(rows, text="user", text_pair="text")
    assert [place for place, row in enumerate(read) if row["text"] is None] == [4]


def test_a_row_with_its_own_time_is_known_anywhere_without_its_neighbours(logs):
    rows = [row | {"at": f"2026-03-01T10:00:{second:02}"} for second, row in enumerate(chat(1))]
    logs.forget(rows, 4)
    assert logs.left_out([rows[8], rows[4], *chat(2, 2)], "merged.jsonl") == [1]
