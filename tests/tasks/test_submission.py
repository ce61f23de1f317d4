"""What a command says when the head to which it sent its job fails. The head here is a web server that plays one."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import StringIO

import pytest

from saliency_ops.basics.errors import RunError
from saliency_ops.tasks.pool import cluster, submission
from saliency_ops.tasks.settings import AuditSettings

pytestmark = pytest.mark.slow

SUBMITTED = 200, {"job_id": "job", "submission_id": "job"}
SILENCE = None
KILLED = {
    "type": "SUBMISSION",
    "entrypoint": "python",
    "status": "FAILED",
    "driver_exit_code": -9,
    "message": "Job entrypoint command failed with exit code -9, last available logs (truncated to 20,000 chars):\n…",
}


@pytest.fixture
def submit_to(monkeypatch):
    monkeypatch.setattr(submission, "_SECONDS_TO_ANSWER", 3)
    monkeypatch.setattr(submission, "_SECONDS_OF_PATIENCE", 2)
    is_over = threading.Event()

    def submit(on_submission, on_inquiry):
        answers = {
            "/api/version": (200, {"ray_version": "2.61.0"}),
            "/api/jobs/": on_submission,
            "/api/jobs/job": on_inquiry,
            "/api/jobs/job/logs": (200, {"logs": ""}),
        }

        class Head(BaseHTTPRequestHandler):
            def do_GET(self):
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if answers[self.path] is SILENCE:
                    is_over.wait()
                    return
                self.send_response(answers[self.path][0])
                self.end_headers()
                self.wfile.write(json.dumps(answers[self.path][1]).encode())

            do_POST = do_GET

        with ThreadingHTTPServer(("127.0.0.1", 0), Head) as server, cluster._with_own_token():
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            address = f"http://127.0.0.1:{server.server_port}"
            settings = AuditSettings(corpus=["/corpus"], model="org/model", store="/store", address=address)
            try:
                submission.submit("audit", settings, StringIO())
            finally:
                is_over.set()
                server.shutdown()

    return submit


@pytest.mark.parametrize(
    ("on_submission", "on_inquiry", "message"),
    [
        (SILENCE, SILENCE, "did not take the job"),
        ((500, "No available agent"), SILENCE, "did not take the job: .*No available agent"),
        (SUBMITTED, SILENCE, "has stopped answering.*the same command goes on"),
        (SUBMITTED, (404, "Job job does not exist"), "is gone, as after a restart of the head.*the same command"),
        (SUBMITTED, (200, KILLED), r"failed with exit code -9\. Finished work is kept"),
    ],
)
def test_a_head_that_fails_ends_the_command_with_the_reason(submit_to, on_submission, on_inquiry, message):
    with pytest.raises(RunError, match=message):
        submit_to(on_submission, on_inquiry)
