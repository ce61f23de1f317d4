"""Where each file lies in a store. Paths are built and parsed here, and nowhere else.

They are relative to the store's root, so that it can be moved. docs/reference/store.md draws the whole tree.
"""

import re
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

MARKER, VIEWS, PSEUDONYMS = "store.json", "views.sql", "pseudonyms.json"
ATTEMPTS, CORPUS, DECISIONS, ERASING = "attempts", "corpus", "decisions", "erasing"
FORGOTTEN, FREQUENCIES, KEYS, TURNS = "forgotten", "frequencies", "keys", "turns"
LOG, MANIFESTS, RUNS, SCHEMAS, SERIES, SOURCES = "log", "manifests", "runs", "schemas", "series", "sources"
FOLDERS = (
    ATTEMPTS, CORPUS, DECISIONS, ERASING, FORGOTTEN, FREQUENCIES, KEYS, LOG, MANIFESTS, RUNS, SCHEMAS, SERIES, SOURCES,
    TURNS,
)  # fmt: skip

# What a file is, by its path. Anything else in a store's folders is the user's own, and is left alone.
_KINDS = {
    "temporary": r".*/[0-9a-f]{32}\.tmp",
    "part": rf"({CORPUS}|{KEYS})/[0-9a-f]+\.parquet",
    "frequencies": rf"{FREQUENCIES}/[0-9a-f]+\.parquet",
    "schema": rf"{SCHEMAS}/\w+\.parquet",
    "alerts": rf"{RUNS}/\w+/(alerts|drift)/\w+\.parquet",
    "result": rf"{RUNS}/.*\.parquet",
    "student": rf"{RUNS}/.*\.safetensors",
    "reading": rf"{SOURCES}/[0-9a-f]+\.json",
    "manifest": rf"{MANIFESTS}/\w+/\d+\.json",
    "entry": rf"{LOG}/\w+/\w+/\d+\.json",
    "plan": rf"{RUNS}/\w+/plan\.json",
    "request": rf"{RUNS}/\w+/requests/\w+\.json",
    "sample": rf"{RUNS}/\w+/samples/\w+\.json",
    "report": rf"{RUNS}/\w+/report\.html",
    "weights": rf"{SERIES}/\w+/terms/idf-\w+\.json",
    "member": rf"{SERIES}/\w+/runs/\w+/\w+",
    "erasure": rf"({FORGOTTEN}|{ERASING})/\w+\.json",
    "decision": rf"{DECISIONS}/\w+/\w+\.json",
    "record": rf"({RUNS}|{SERIES})/.*\.json",
}
_REWRITE = re.compile(r"\.rewrites/(\d+)(?=\.parquet$)")


def kind(path: str) -> str | None:
    return next((name for name, pattern in _KINDS.items() if re.fullmatch(pattern, original(path))), None)


def schema(table: str) -> str:
    return f"{SCHEMAS}/{table}.parquet"


def part(part_id: str) -> str:
    return f"{CORPUS}/{part_id}.parquet"


def keys(part_id: str) -> str:
    return f"{KEYS}/{part_id}.parquet"


def frequencies(table_id: str) -> str:
    return f"{FREQUENCIES}/{table_id}.parquet"


def record(folder: str, name: str) -> str:
    return f"{folder}/{name}.json"


def temporary(folder: str) -> str:
    return f"{folder}/{uuid.uuid4().hex}.tmp"


def turns(work: str) -> str:
    return f"{TURNS}/{work}"


def manifests(run_id: str) -> str:
    return f"{MANIFESTS}/{run_id}"


def decisions(scope: str) -> str:
    """Those of a series, or of a run that is in none."""
    return f"{DECISIONS}/{scope}"


def name_of(path: str) -> str:
    """Without its folder and ending: a part's id, a record's name or number."""
    return original(path).rpartition("/")[2].partition(".")[0]


def folder_of(path: str) -> str:
    return original(path).rpartition("/")[0]


def run_of(path: str) -> str | None:
    """The run that a file belongs to, if it belongs to just one."""
    top, *rest = path.split("/")
    return rest[0] if top in (RUNS, MANIFESTS) and len(rest) > 1 else None


def folders_of(files: Iterable[str]) -> set[str]:
    """A few folders that hold them all. Listing those costs less than asking for each file."""
    return {"/".join(folder_of(path).split("/")[:2]) for path in files}


def is_reasons(path: str) -> bool:
    return original(path) == Results.holding(path).reasons


def is_late_labels(path: str) -> bool:
    return folder_of(path) == RunPaths(run_of(path) or "").labels


def rewrites(path: str) -> str:
    """The folder for the later versions of a table. Their names sort after its own."""
    return path.removesuffix(".parquet") + ".rewrites"


def original(path: str) -> str:
    """The name under which a table was first written."""
    return _REWRITE.sub("", path)


def next_version(path: str) -> str:
    found = _REWRITE.search(path)
    return f"{rewrites(original(path))}/{int(found[1]) + 1 if found else 1:06}.parquet"


def numbered_table(folder: str, number: int) -> str:
    return f"{folder}/{number:06}.parquet"


@dataclass(frozen=True)
class Results:
    """A folder of one explainer's results, or of one stage's."""

    folder: str

    def table(self, name: str) -> str:
        return f"{self.folder}/{name}.parquet"

    def numbered(self, name: str, number: int) -> str:
        """One shard or group of a table."""
        return numbered_table(f"{self.folder}/{name}", number)

    @property
    def reasons(self) -> str:
        """What is left of expired scores: the rows that say why there were none."""
        return self.table("reasons")

    @classmethod
    def holding(cls, path: str) -> "Results":
        return cls("/".join(path.split("/")[:4]))


@dataclass(frozen=True)
class Students:
    """What the learned explainer has among its results. The name of each file or folder starts with its attempt."""

    folder: str

    def lessons(self, attempt: int) -> str:
        return f"{self.folder}/lessons/{attempt}"

    def student(self, attempt: int, lessons_id: str) -> str:
        return f"{self.folder}/students/{attempt}-{lessons_id}.safetensors"

    @property
    def exams(self) -> str:
        return f"{self.folder}/exams"

    @property
    def grades(self) -> str:
        return f"{self.folder}/grades"

    def grade(self, attempt: int, student: str | None) -> str:
        return f"{self.grades}/{attempt}-{name_of(student).partition('-')[2] if student else 'none'}.parquet"

    def exam(self, grade: str) -> str:
        return f"{self.exams}/{name_of(grade)}"

    def grade_of_exam(self, exam: str) -> str:
        return f"{self.grades}/{name_of(exam)}.parquet"

    @staticmethod
    def attempt_of(path: str) -> int:
        return int(name_of(path).partition("-")[0])

    @classmethod
    def holding(cls, path: str) -> "Students":
        return cls(Results.holding(path).folder)


@dataclass(frozen=True)
class RunPaths:
    run_id: str

    @property
    def folder(self) -> str:
        return f"{RUNS}/{self.run_id}"

    @property
    def plan(self) -> str:
        return record(self.folder, "plan")

    @property
    def requests(self) -> str:
        return f"{self.folder}/requests"

    @property
    def report(self) -> str:
        return f"{self.folder}/report.html"

    @property
    def reuse(self) -> str:
        return f"{self.folder}/reuse.parquet"

    @property
    def labels(self) -> str:
        """Has a numbered table for each time that late labels changed. The newest holds them all."""
        return f"{self.folder}/labels"

    def labels_judged(self, labels_id: str) -> str:
        """An empty file, which says that the alerts have been judged with these late labels."""
        return f"{self.folder}/notified/labels/{labels_id}"

    def documents(self, shard: int) -> str:
        return f"{self.folder}/documents/{shard:06}.parquet"

    def entities(self, shard: int) -> str:
        return self.table("entities", f"{shard:06}")

    def table(self, table: str, name: str) -> str:
        return f"{self.folder}/{table}/{name}.parquet"

    def sample(self, sample_id: str) -> str:
        return record(f"{self.folder}/samples", sample_id)

    def results(self, name: str) -> Results:
        return Results(f"{self.folder}/results/{name}")


@dataclass(frozen=True)
class WindowPaths:
    """One window of a series. A series without windows has just one, named `all`."""

    series_id: str
    window: str

    @classmethod
    def at(cls, series_id: str, start: datetime | None) -> "WindowPaths":
        return cls(series_id, start.astimezone(UTC).strftime("%Y%m%dT%H%MZ") if start else "all")

    @property
    def has_a_start(self) -> bool:
        return self.window != "all"

    @classmethod
    def of_log(cls, log: str) -> "WindowPaths":
        return cls(*log.split("/")[1:])

    @property
    def logs(self) -> str:
        """Those of all the series' windows."""
        return f"{LOG}/{self.series_id}"

    @property
    def log(self) -> str:
        return f"{self.logs}/{self.window}"

    @property
    def all_members(self) -> str:
        """Those of all the series' windows."""
        return f"{SERIES}/{self.series_id}/runs"

    @property
    def members(self) -> str:
        """Has an empty file for every run that was planned for the window, finished or not."""
        return f"{self.all_members}/{self.window}"

    def member(self, run_id: str) -> str:
        return f"{self.members}/{run_id}"


def is_member_at(path: str, start: datetime) -> bool:
    """Whether the file names a run of the window that starts then, in any series."""
    return kind(path) == "member" and name_of(folder_of(path)) == WindowPaths.at("", start).window


def term(series_id: str, name: str) -> str:
    return record(f"{SERIES}/{series_id}/terms", name)


def series_name(name: str) -> str:
    """Says which series an audit's name and a model's name stand for."""
    return record(f"{SERIES}/names", name)


def layer_choice(run_id: str, series_id: str | None, name: str) -> str:
    return record(f"{SERIES}/{series_id}/layers" if series_id else f"{RUNS}/{run_id}/layers", name)


def learns(run_id: str, series_id: str | None) -> str:
    """An empty file, which says that the default explainer here is `learned`."""
    return f"{SERIES}/{series_id}/learns" if series_id else f"{RUNS}/{run_id}/learns"


def students_of_series(series_id: str, name: str) -> str:
    return f"{SERIES}/{series_id}/students/{name}"


def notified(run_id: str, window: WindowPaths | None, recipient: str) -> str:
    """A window keeps its receipts when late data gives it a new run."""
    if window:
        return f"{SERIES}/{window.series_id}/notified/{window.window}/{recipient}"
    return f"{RUNS}/{run_id}/notified/{recipient}"
