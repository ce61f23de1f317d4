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
    is_ephemeral = sys.argv[2] == "ephemeral"
    if is_ephemeral:
        os.environ.update(PREFECT_UI_ENABLED="false", PREFECT_SERVER_REGISTER_BLOCKS_ON_START="false")
    else:
        os.environ.update(
            PREFECT_SERVER_UI_API_URL="/api",
            PREFECT_SERVER_UI_STATIC_DIRECTORY=f"{os.environ['PREFECT_HOME']}/ui",  # or it writes into its package
            PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
        )
    from prefect.server.api.server import create_app

    config = uvicorn.Config(create_app(ephemeral=is_ephemeral, final=True), log_level="error", lifespan="on")
    _Server(config).run([socket.socket(fileno=int(sys.argv[1]))])


if __name__ == "__main__":
    main()
