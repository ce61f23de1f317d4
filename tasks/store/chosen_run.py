"""The run that a command's --run means."""

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.store.query import connect
from saliency_ops.tasks.store.run_ids import whole_id


def chosen_run(store: str, asked: str | None) -> str:
    """The run whose id starts as asked, or else the newest current one."""
    with connect(store, superseded=True) as views:
        found = views.execute("select run_id from runs order by is_current desc, created_at desc, run_id").fetchall()
    if not (runs := [each for (each,) in found]):
        raise InputError("The store has no finished run. Run `saliency audit` first.")
    return str(runs[0]) if asked is None else whole_id(asked, runs)
