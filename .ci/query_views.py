"""Query every public view and macro of a store through its views.sql, with whichever DuckDB is installed.

query_views.py save STORE       writes today's views.sql into the store, and keeps the rows that it gives
query_views.py compare STORE    fails unless this DuckDB gives those rows too; it needs none of our code
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

import duckdb

ARGUMENTS = {"wanted": "['the']", "kept": "'topic'", "largest_k": "3"}  # for the macros' parameters
SOURCES = """
    select view_name, null from duckdb_views() where temporary and not internal
    union all
    select function_name, parameters from duckdb_functions() where function_type = 'table_macro' and not internal
"""


def query_all(store: Path) -> dict[str, list[Any]]:
    client = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    client.execute("set variable store = ?", [str(store)])
    client.execute((store / "views.sql").read_text("utf-8"))
    results = {}
    for name, parameters in client.execute(SOURCES).fetchall():
        if name.startswith("_"):
            continue
        source = name if parameters is None else f"{name}({', '.join(ARGUMENTS[each] for each in parameters)})"
        rows = client.execute(f"select to_json(found) from (from {source}) as found order by 1").fetchall()
        # Sorted by rounded values, since the last digits of a sum depend on the order of its terms.
        rows.sort(key=lambda row: str(json.loads(row[0], parse_float=lambda text: round(float(text), 4) + 0.0)))
        results[source] = [json.loads(text) for (text,) in rows]
    return results


def is_same(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return is_same(list(map(list, ours.items())), list(map(list, theirs.items())))
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(is_same, ours, theirs))
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-6, abs_tol=1e-9)
    return bool(ours == theirs)


def main(action: str, store: Path) -> None:
    saved = store / "rows.json"
    if action == "save":
        from saliency_ops.tasks.store import Store, create_store

        create_store(Store.at(str(store)))
        saved.write_text(json.dumps(query_all(store)))
        return
    expected, found = json.loads(saved.read_text()), query_all(store)
    if different := [source for source in expected if not is_same(expected[source], found.get(source))]:
        sys.exit(f"DuckDB {duckdb.__version__} gives other rows for {', '.join(different)}.")
    row_count = sum(map(len, found.values()))
    print(f"DuckDB {duckdb.__version__} gives the same {row_count:,} rows for {len(found)} views and macros.")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
