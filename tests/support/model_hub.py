"""A Hugging Face Hub on loopback that serves model repositories with several commits.

with model_hub() as hub:
    hub.use(monkeypatch, tmp_path / "cache")
    first = hub.push("someone/model", folder, "v1")
    second = hub.push("someone/model", other_folder)
"""

import json
from contextlib import contextmanager
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import unquote, urlsplit

from huggingface_hub import constants, file_download


class ModelHub:
    def __init__(self):
        self.url = ""
        self.downloads = []  # (repo, commit, file name)
        self._commits = {}  # commit -> {file name: bytes}
        self._revisions = {}  # repo -> {branch, tag or commit: commit}

    def push(self, repo, folder, *tags, branch="main"):
        """Commit the folder's files to the branch, and return the commit."""
        commit = sha1(f"{repo} {len(self._commits)}".encode()).hexdigest()
        self._commits[commit] = {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}
        self._revisions.setdefault(repo, {}).update(dict.fromkeys([branch, commit, *tags], commit))
        return commit

    def use(self, monkeypatch, cache):
        """Point this process, and those that it starts, at this Hub. Another cache stands for another machine."""
        monkeypatch.setenv("HF_ENDPOINT", self.url)
        monkeypatch.setenv("HF_HUB_CACHE", str(cache))
        monkeypatch.setattr(constants, "ENDPOINT", self.url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
        template = self.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(file_download, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)

    def answer(self, path, is_download):
        """The commit, and a file's bytes, the API's JSON or the error code of a 404."""
        parts = [unquote(part) for part in path.removeprefix("/api/models").split("/")[1:]]
        owner, name, action, revision, file, *_ = *parts, "", "", "", ""
        if (repo := f"{owner}/{name}") not in self._revisions:
            return None, "RepoNotFound"
        if (commit := self._revisions[repo].get(revision or "main")) is None:
            return None, "RevisionNotFound"
        files = self._commits[commit]
        if action == "tree":
            listed = [
                {"type": "file", "path": each, "size": len(data), "oid": sha1(data).hexdigest()}
                for each, data in files.items()
            ]
            return commit, "EntryNotFound" if file else listed
        if action != "resolve":
            return commit, {"id": repo, "sha": commit, "siblings": [{"rfilename": each} for each in files]}
        if is_download and file in files:
            self.downloads.append((repo, commit, file))
        return commit, files.get(file, "EntryNotFound")


@contextmanager
def model_hub():
    hub = ModelHub()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            commit, found = hub.answer(urlsplit(self.path).path, self.command == "GET")
            is_error = isinstance(found, str)
            body = found if isinstance(found, bytes) else json.dumps({"error": found} if is_error else found).encode()
            self.send_response(404 if is_error else 200)
            if is_error:
                self.send_header("X-Error-Code", found)
            if commit:
                self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", f'"{sha1(body).hexdigest()}"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        hub.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield hub
        finally:
            server.shutdown()
