"""Google Cloud Storage, through its JSON API. A create-if-absent is `ifGenerationMatch=0`."""

import logging
import os
from collections.abc import Iterator
from datetime import datetime
from typing import Any, ClassVar

from gcsfs.core import GCSFileSystem  # the package's default class asks over gRPC what kind of bucket each is

from saliency_ops.basics.clouds.client import Client, Status

os.environ.setdefault("GCSFS_NO_TELEMETRY", "1")  # it would ask the metadata address, whatever the credentials
if not logging.getLogger("gcsfs").level:
    logging.getLogger("gcsfs").setLevel(logging.CRITICAL)  # it logs a traceback for each error that it raises


class Buckets(Client):
    settings = "GOOGLE_APPLICATION_CREDENTIALS or gcloud's login, and STORAGE_EMULATOR_HOST"
    packages = ("gcsfs", "google", "requests")
    # Google's caches would serve a public object for an hour after it has been replaced or deleted.
    write_options: ClassVar = {"fixed_key_metadata": {"cache_control": "no-store"}}

    @property
    def files(self) -> Any:
        """As in Google's own clients, an emulator gets no credentials, and so none are looked for."""
        is_emulated = os.environ.get("STORAGE_EMULATOR_HOST", "") not in ("", "default")
        return GCSFileSystem(use_listings_cache=False, **({"token": "anon"} if is_emulated else {}))

    def head(self, bucket: str, key: str) -> Status:
        return _status(self.files.call("GET", "b/{}/o/{}", bucket, key, json_out=True))

    def objects(self, bucket: str, prefix: str, page_size: int) -> Iterator[tuple[str, Status]]:
        query = {"prefix": prefix, "maxResults": page_size}
        while True:
            page = self.files.call("GET", "b/{}/o", bucket, json_out=True, **query)
            yield from ((each["name"], _status(each)) for each in page.get("items", ()))
            if not page.get("nextPageToken"):
                return
            query["pageToken"] = page["nextPageToken"]

    def kind_of(self, error: Exception) -> type[OSError] | None:
        if getattr(error, "code", None) == 401 or str(error).startswith("Forbidden"):
            return PermissionError
        return OSError if type(error) is ValueError else super().kind_of(error)  # its word for a bad request


def _status(found: dict[str, str]) -> Status:
    return Status(int(found["size"]), datetime.fromisoformat(found["updated"]).timestamp(), found["generation"])
