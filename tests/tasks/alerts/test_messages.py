from types import SimpleNamespace

from saliency_ops.tasks.alerts.findings import AlertFinding
from saliency_ops.tasks.alerts.messages import Origin, payload
from saliency_ops.tasks.alerts.receipts import Receipts
from saliency_ops.tasks.audit.series import Series
from saliency_ops.tasks.settings import Window
from saliency_ops.tasks.store import Store

MARKUP = "<!here> @ [a](b) {{token}} `*x*` &lt;\x1b\nnew"


def word(text, explainer="gates"):
    return AlertFinding("drift", f"“{text}” rose.", explainer, "a", text, 0.5)


def test_markup_is_inert_in_what_people_read_and_exact_in_the_data():
    sent = payload(Origin("r1", MARKUP, MARKUP, None, MARKUP), [word(MARKUP)])
    assert not set(sent["subject"] + sent["body"]) & set("<>@[]{}`*&\x1b")
    assert (sent["subject"].count("\n"), sent["body"].count("\n")) == (0, 1)
    assert sent["audit"] == sent["findings"][0]["word"] == MARKUP


def test_a_flood_of_findings_makes_a_short_message_that_leaves_no_alert_out():
    findings = [*(word(f"{n} " + "x" * 1000) for n in range(500)), AlertFinding("failed-rows", "Many.")]
    sent = payload(Origin("r1", None, "tiny", "2026-03-01", "store"), findings)
    assert sent["body"].splitlines()[5:7] == ["drift: and 495 more.", "failed-rows: Many."] and len(sent["body"]) < 2000
    assert (sent["finding_count"], len(sent["findings"])) == (501, 101)


def test_a_window_that_late_data_runs_again_tells_only_what_is_new(tmp_path):
    def receipts(run_id, day=None):
        window = day and Window.parse(f"2026-03-0{day}", "--date", "day", "UTC")
        plan, series = SimpleNamespace(run_id=run_id), Series("daily", window, "daily")
        return Receipts(SimpleNamespace(store=Store.at(tmp_path), plan=plan, series=series))

    for day in 1, None:
        receipts("first", day).note("chat", [word("old")])
    found = [word("old", "cat"), word("new")]
    assert receipts("second", 1).untold("chat", found) == receipts("first").untold("chat", found) == [word("new")]
    assert receipts("second", 1).untold("mail", found) == receipts("third", 2).untold("chat", found) == found
    assert receipts("second").untold("chat", found) == found


def test_two_kinds_of_finding_without_a_cue_are_each_told(tmp_path):
    run = SimpleNamespace(store=Store.at(tmp_path), plan=SimpleNamespace(run_id="run"), series=None)
    cut, mislabelled = (AlertFinding("findings", "", value=0.1, kind=kind) for kind in ("truncation", "label-issues"))
    Receipts(run).note("chat", [cut])
    assert Receipts(run).untold("chat", [cut, mislabelled]) == [mislabelled]
