"""A Hugging Face Hub on loopback that serves one data set repository. Point HF_ENDPOINT at the URL that it yields."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath
from threading import Thread
from urllib.parse import parse_qs, unquote, urlsplit

_FEATURES = "[{name: text, dtype: string}, {name: label, dtype: {class_label: {names: [negative, positive]}}}]"
CARD = f"""---
configs:
- {{config_name: en, data_files: [{{split: train, path: en/train.*}}, {{split: test, path: en/test.*}}]}}
- {{config_name: de, data_files: [{{split: train, path: de/train.*}}]}}
dataset_info:
- {{config_name: en, features: {_FEATURES}}}
- {{config_name: de, features: {_FEATURES}}}
---
"""


@contextmanager
def mock_hub(repo: str, files: Mapping[str, bytes]) -> Iterator[str]:
    commit = sha1(repr(sorted(files.items())).encode()).hexdigest()
    folders = {str(parent) for name in files for parent in PurePosixPath(name).parents} - {"."}
    entries = [{"type": "directory", "path": name, "oid": commit} for name in sorted(folders)] + [
        {"type": "file", "path": name, "size": len(data), "oid": sha1(data).hexdigest()} for name, data in files.items()
    ]

    def answer(path: str, is_recursive: bool, asked: list[str]) -> object:
        """A file's bytes, the API's JSON, or the error code of a 404."""
        if not f"{path}/".startswith(f"/datasets/{repo}/"):
            return "RepoNotFound"
        action, revision, *parts = path.split("/")[4:] or ["revision", "main"]
        name = "/".join(parts)
        if revision not in ("main", commit):
            return "RevisionNotFound"
        if action == "revision":
            return {"id": repo, "sha": commit, "siblings": [{"rfilename": each} for each in files]}
        if action == "paths-info":
            return [each for each in entries if each["path"] in asked]
        if action == "tree" and (not name or name in folders):
            below = [each for each in entries if each["path"].startswith(f"{name}/".lstrip("/"))]
            return [each for each in below if is_recursive or each["path"].rpartition("/")[0] == name]
        return files.get(name, "EntryNotFound")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            url = urlsplit(self.path)
            form = parse_qs(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
            is_recursive = "recursive=true" in url.query.lower()
            found = answer(unquote(url.path).removeprefix("/api"), is_recursive, form.get("paths", []))
            body = found if isinstance(found, bytes) else json.dumps(found).encode()
            self.send_response(404 if isinstance(found, str) else 200)
            if isinstance(found, str):
                self.send_header("X-Error-Code", found)
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", f'"{sha1(body).hexdigest()}"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        do_HEAD = do_POST = do_GET

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
