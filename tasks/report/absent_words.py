"""Tell the user of an accepted word that no document holds, since it is probably misspelt."""

import json
from difflib import get_close_matches

from saliency_ops import sql
from saliency_ops.tasks.store import Store, open_run


def absent_word_notices(store: Store, *run_ids: str) -> list[str]:
    """For the finished runs of one command, taken together.

    These are notices and never errors, because a word may well be missing from one window of a schedule.
    """
    with open_run(store, *run_ids) as views:
        settings = [json.loads(text) for (text,) in views.execute("select settings from runs").fetchall()]
        accepted = {word for each in settings for cue in each.get("accept", []) for word in cue.split(" + ")}
        if not accepted:
            return []
        parameters = {"min_doc_count": max(each.get("min_doc_count", 1) for each in settings)}
        words = dict(views.execute(sql.read("summary/run_words"), parameters).fetchall())
    if not words:  # images, or --metrics-only
        return []
    common = [word for word, is_common in words.items() if is_common]
    return [_notice(word, get_close_matches(word, common)) for word in sorted(accepted - words.keys())]


def _notice(word: str, nearest: list[str]) -> str:
    question = f" Did you mean {' or '.join(map(repr, nearest))}?" if nearest else ""
    return f"--accept names {word!r}, which is not a word of any explained document.{question}"
