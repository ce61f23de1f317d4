"""The proxy in front of the object store: python gate.py PORT STORE_PORT ORDERS.

It prints a line for each request, as `TIME CLIENT METHOD PATH STATUS`. The JSON file ORDERS may change at any time. Its
`delay` is added to every request, and one whose `CLIENT METHOD PATH` matches its `hold` is kept back for as long as
it does. A request that was held is delivered even if its client is gone by then, like one that is late on a network.
"""

import asyncio
import json
import re
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

HELD = "held"  # in place of a status


class Connection:
    def __init__(self, client: asyncio.StreamWriter) -> None:
        self._client, self._address = client, client.get_extra_info("peername")[0]
        self._unanswered: str | None = None

    async def pass_requests(self, requests: asyncio.StreamReader, store: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.IncompleteReadError):
            while True:
                head, waits = re.subn(rb"(?im)^expect:.*\n", b"", await requests.readuntil(b"\r\n\r\n"))
                if waits:
                    self._client.write(b"HTTP/1.1 100 Continue\r\n\r\n")
                length = re.search(rb"(?im)^content-length: *(\d+)", head)
                body = await requests.readexactly(int(length[1]) if length else 0)
                self._unanswered = request = " ".join([self._address, *head.decode().split()[:2]])
                await _keep_back(request)
                store.write(head + body)
        while self._unanswered:
            await asyncio.sleep(0.05)
        store.close()

    async def pass_answers(self, answers: asyncio.StreamReader) -> None:
        with suppress(OSError):
            while data := await answers.read(1 << 20):
                if self._unanswered:
                    _note(self._unanswered, data.split()[1].decode())
                    self._unanswered = None
                if not self._client.is_closing():
                    self._client.write(data)


async def _keep_back(request: str) -> None:
    if re.match(_orders()["hold"], request):
        _note(request, HELD)
        while re.match(_orders()["hold"], request):
            await asyncio.sleep(0.1)
    await asyncio.sleep(_orders()["delay"])


def _orders() -> dict:
    return json.loads(Path(sys.argv[3]).read_text())


def _note(request: str, status: str) -> None:
    print(f"{time.time():.3f} {request} {status}", flush=True)


async def _connect(requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
    with closing(client), suppress(OSError):
        answers, store = await asyncio.open_connection("127.0.0.1", int(sys.argv[2]))
        connection = Connection(client)
        passing = asyncio.create_task(connection.pass_requests(requests, store))
        await connection.pass_answers(answers)
        passing.cancel()
        store.close()


async def _serve() -> None:
    await (await asyncio.start_server(_connect, "0.0.0.0", int(sys.argv[1]))).serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve())
