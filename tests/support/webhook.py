"""A web server on loopback that keeps what is posted to it."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

SECRET = "s3cret-path"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        content = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.posts.append(content)
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


@contextmanager
def listening():
    """It has `url` and `posts`, and answers with its `status`."""
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.posts, server.status = f"http://127.0.0.1:{server.server_port}/{SECRET}", [], 200
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
