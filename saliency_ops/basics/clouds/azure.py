"""Azure Blob Storage, with or without a hierarchical namespace. A create-if-absent is `If-None-Match: *`."""

from collections.abc import Iterator
from typing import Any

from adlfs import AzureBlobFileSystem
from azure.core.exceptions import ClientAuthenticationError, ResourceNotFoundError
from fsspec.asyn import sync

from saliency_ops.basics.clouds.client import Client, Status
from saliency_ops.basics.errors import InputError


class _Files(AzureBlobFileSystem):  # type: ignore[misc]
    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        """adlfs would read CONTAINER/KEY as a URL, and so end a key at its first `#`."""
        return path.removeprefix("abfs://")


class Buckets(Client):
    settings = "AZURE_STORAGE_CONNECTION_STRING, or the account's name and credentials"
    packages = ("azure", "adlfs")

    @property
    def files(self) -> Any:
        try:
            files = _Files(use_listings_cache=False, **({"account_name": self.account} if self.account else {}))
        except ValueError:  # its message may quote the connection string
            raise InputError(
                "Azure's settings are missing or malformed. Set AZURE_STORAGE_CONNECTION_STRING, or name the account in"
                " AZURE_STORAGE_ACCOUNT_NAME or as abfs://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH."
            ) from None
        if self.account and (connected := files.service_client.account_name) not in (self.account, None):
            raise InputError(
                f"The URL names the account {self.account}, and AZURE_STORAGE_CONNECTION_STRING names {connected}."
            )
        return files

    def head(self, bucket: str, key: str) -> Status:
        files = self.files
        blob = sync(files.loop, files.service_client.get_blob_client(bucket, key).get_blob_properties)
        if _is_folder(blob):
            raise FileNotFoundError(key)
        return _status(blob)

    def objects(self, bucket: str, prefix: str, page_size: int) -> Iterator[tuple[str, Status]]:
        files = self.files
        container = files.service_client.get_container_client(bucket)
        pages = container.list_blobs(prefix or None, include=["metadata"], results_per_page=page_size).by_page()

        async def next_page() -> list[Any] | None:
            page = await anext(pages, None)
            return None if page is None else [blob async for blob in page]

        while (blobs := sync(files.loop, next_page)) is not None:
            yield from ((blob.name + "/" * _is_folder(blob), _status(blob)) for blob in blobs)

    def write(self, name: str, data: bytes, replace: bool) -> None:
        try:
            super().write(name, data, replace)
        except FileExistsError as error:  # adlfs says so of any conflict, also of one that leaves no blob
            if getattr(conflict := error.__context__, "error_code", None) == "BlobAlreadyExists":
                raise
            raise OSError(str(conflict)) from error

    def kind_of(self, error: Exception) -> type[OSError] | None:
        if isinstance(error, ClientAuthenticationError) or getattr(error, "status_code", None) == 403:
            return PermissionError
        return FileNotFoundError if isinstance(error, ResourceNotFoundError) else super().kind_of(error)


def _is_folder(blob: Any) -> bool:
    """In a hierarchical namespace, each folder is listed as an empty blob."""
    marks = {name.lower(): value for name, value in (blob.metadata or {}).items()}
    return "true" in (marks.get("hdi_isfolder"), marks.get("is_directory"))


def _status(blob: Any) -> Status:
    return Status(blob.size, blob.last_modified.timestamp(), blob.etag.strip('"'))  # a listing has no quotes
