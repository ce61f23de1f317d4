"""The embedded Prefect server. It serves the socket that it inherits."""

import os
import socket
import sys

import uvicorn

from saliency_ops.tasks.privacy import turn_off_telemetry


class _Server(uvicorn.Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            print("ready", flush=True)


def main() -> None:
    turn_off_telemetry()
    os.environ.update(PREFECT_UI_ENABLED="false", PREFECT_SERVER_REGISTER_BLOCKS_ON_START="false")
    from prefect.server.api.server import create_app

    config = uvicorn.Config(create_app(ephemeral=True, final=True), log_level="error", lifespan="on")
    _Server(config).run([socket.socket(fileno=int(sys.argv[1]))])


if __name__ == "__main__":
    main()
