"""A series under the default explainer, in which a cue first appears after the student was fitted.

The model has learned the cue. The first window is clean, and so is the second, whose student is deleted beforehand: a
new student alone must raise no alert. The third has the cue. Exits with 1 unless only it alerts, with the cue found.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common.command import SALIENCY
from benchmarks.common.data import labelled_rows, write_rows
from benchmarks.quality.planting import CASES, TRAINING, planted, trained
from saliency_ops import connect

_ALERT = 3  # the command's exit status
_FIRST_ROWS = 3900  # enough for `learned` to be the default
_TOP_PLACES = """
with tops as (
    select row_index, arg_max(word, score) = $cue as is_top from word_scores
    where run_id = $run group by row_index having bool_or(word = $cue)
)
select row_index in (select row_index from diagnostics where run_id = $run) as by_teacher, count(*), count_if(is_top)
from tops group by 1 order by 1"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=0.02, help="of the last window's texts, that get the cue")
    parser.add_argument("--folder", type=Path, default=Path("build/planted"), help="for the model")
    options, others = parser.parse_known_args()
    (cue,), label, seed = CASES[0]
    model, rows = trained(options.folder, [cue], label, seed), labelled_rows(TRAINING)
    random.Random(seed).shuffle(rows)
    later = rows[_FIRST_ROWS:]
    windows = [rows[:_FIRST_ROWS], later[::2], planted(later[1::2], [cue], label, options.share, seed)]
    with tempfile.TemporaryDirectory() as name:
        folder, alerts = Path(name), []
        for day, window in enumerate(windows, 1):
            write_rows(folder / f"2026-01-0{day}.jsonl", ({"text": row["text"]} for row in window))
            for student in folder.rglob("*.safetensors") if day == 2 else ():
                student.unlink()
            command = [SALIENCY, "audit", folder / "{date}.jsonl", f"--date=2026-01-0{day}", f"--model={model}"]
            command += [f"--store={folder / 'store'}", "--alert=drift", "--games=0", "--no-report", *others]
            status = subprocess.run(command, stdout=sys.stderr, check=False).returncode
            alerts.append(status == _ALERT if status in (0, _ALERT) else sys.exit("The audit failed."))
        views = connect(folder / "store")
        ((run,),) = views.sql("select arg_max(run_id, window_start) from runs").fetchall()
        kinds = views.execute("select kind, severity from findings where run_id = ? and cue = ?", [run, cue]).fetchall()
        print(views.sql("select window_start::date, attempt, lesson_count, gap, allowed_gap, has_passed from students"))
        print(f"Alerts by window: {alerts}. Findings about {cue!r}: {kinds}")
        for by_teacher, count, top_count in views.execute(_TOP_PLACES, {"run": run, "cue": cue}).fetchall():
            print(f"The {'teacher' if by_teacher else 'student'} ranks it first in {top_count} of its {count} texts.")
    sys.exit(0 if alerts == [False, False, True] and "artefact" in dict(kinds) else 1)


if __name__ == "__main__":
    main()
