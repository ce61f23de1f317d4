"""A server on loopback for each cloud. Each sets its client's endpoint and credentials, so that none are looked for."""

import base64
import logging
import os
import shutil
import socket
import subprocess
import sys
import uuid
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path

import pytest

from saliency_ops.basics.buckets import BucketPath
from support.commands import free_port, wait_for

SECRET = base64.b64encode(b"a-secret-that-must-stay-out").decode()
ACCOUNT = "tester"


class Server:
    scheme, variables = "", {}

    def __init__(self):
        self.port = free_port()

    @classmethod
    @contextmanager
    def running(cls):
        (server := cls()).start()
        try:
            with pytest.MonkeyPatch.context() as patch:
                for name, value in cls.variables.items():
                    patch.setenv(name, value.format(url=f"http://127.0.0.1:{server.port}"))
                yield server
                server.files.clear_instance_cache()
        finally:
            server.stop()

    @property
    def files(self):
        return BucketPath.exactly(f"{self.scheme}://any").client.files

    def new_bucket(self):
        self.files.mkdir(name := uuid.uuid4().hex)
        return f"{self.scheme}://{name}"


class Moto(Server):
    scheme = "s3"
    variables = {  # noqa: RUF012
        "AWS_ENDPOINT_URL": "{url}",
        "AWS_ACCESS_KEY_ID": ACCOUNT,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }

    def start(self):
        from moto.server import ThreadedMotoServer

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._server = ThreadedMotoServer("127.0.0.1", self.port, verbose=False)
        self._server.start()

    def stop(self):
        self._server.stop()
        self._server._server.server_close()


class GoogleEmulator(Server):
    """gcp-storage-emulator ignores preconditions. We add the one that Google documents for creating an object."""

    scheme = "gs"
    variables = {"STORAGE_EMULATOR_HOST": "{url}", "NO_GCE_CHECK": "true"}  # noqa: RUF012
    has_preconditions = True

    def start(self):
        from gcp_storage_emulator.server import Router, create_server

        handle = Router.handle

        def handle_conditionally(router, method):
            request = router._request_handler
            if method == "DELETE" and "upload_id" in request.path:
                return request.send_error(499)  # Google's answer when an upload is cancelled
            request.storage.refuses_to_replace = self.has_preconditions and "ifGenerationMatch=0" in request.path
            try:
                handle(router, method)
            except FileExistsError:
                request.send_error(HTTPStatus.PRECONDITION_FAILED)

        def create_conditionally(bucket, name, *others):
            if storage.refuses_to_replace and name in storage.objects.get(bucket, ()):
                raise FileExistsError(name)
            create(bucket, name, *others)

        self._server = create_server("127.0.0.1", self.port, in_memory=True)  # it serves one request at a time
        storage = self._server._storage
        create, storage.create_file = storage.create_file, create_conditionally
        self._patch = pytest.MonkeyPatch()
        self._patch.setattr(Router, "handle", handle_conditionally)
        self._patch.setattr("http.server.HTTPServer.request_queue_size", 128)
        self._server.start()

    def stop(self):
        self._server.stop()
        self._patch.undo()


class Azurite(Server):
    scheme = "abfs"
    variables = {  # noqa: RUF012
        "AZURE_STORAGE_CONNECTION_STRING": f"AccountName={ACCOUNT};AccountKey={SECRET};BlobEndpoint={{url}}/{ACCOUNT}",
        "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
    }

    def start(self):
        folders = os.pathsep.join([str(Path(sys.prefix, "node_modules/.bin")), os.environ["PATH"]])
        if not (program := shutil.which("azurite-blob", path=folders)):
            pytest.skip("Azurite is not installed: run `make azurite`")
        options = "--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck", "--silent"
        self._process = subprocess.Popen(
            [program, "--blobHost", "127.0.0.1", "--blobPort", str(self.port), *options],
            env={"PATH": os.environ["PATH"], "AZURITE_ACCOUNTS": f"{ACCOUNT}:{SECRET}"},
            stdout=subprocess.DEVNULL,
        )
        wait_for(lambda: self._process.poll() is not None or self._is_listening())
        assert self._process.poll() is None

    def _is_listening(self):
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self._process.kill()
        self._process.wait()


def put(url, source):
    """Bytes, a local file or a whole folder."""
    if isinstance(source, bytes) or Path(source).is_file():
        path = BucketPath.exactly(url)
        path.client.files.pipe_file(path.in_fsspec, source if isinstance(source, bytes) else Path(source).read_bytes())
    else:
        for each in Path(source).iterdir():
            put(f"{url}/{each.name}", each)


def contents(url):
    """Of every object below it, by its name from there."""
    root = BucketPath.exactly(url)
    return {str(path.relative_to(root)): path.read_bytes() for path, _ in root.below()}
