"""The embedded Prefect server. It serves the socket that it inherits."""

import gc
import os
import socket
import sys
from collections.abc import Callable
from pathlib import Path

import uvicorn

from saliency_ops.flows.template import copy_template, keep_template
from saliency_ops.tasks.runtime import turn_off_telemetry


class _Server(uvicorn.Server):
    on_start: Callable[[], None]

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            self.on_start()


def main() -> None:
    turn_off_telemetry()
    gc.disable()  # what the start builds stays, and looking through it for garbage takes a fifth of the time
    is_ephemeral, database = sys.argv[2] == "ephemeral", Path(os.environ["PREFECT_HOME"], "prefect.db")
    is_copied = is_ephemeral and copy_template(database)
    if is_ephemeral:
        os.environ.update(
            PREFECT_UI_ENABLED="false",
            PREFECT_SERVER_REGISTER_BLOCKS_ON_START="false",
            PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED="false",  # a new database has no automations to run
            PREFECT_SERVER_DATABASE_MIGRATE_ON_START=str(not is_copied),
        )
    else:
        os.environ.update(
            PREFECT_SERVER_UI_API_URL="/api",
            PREFECT_SERVER_UI_STATIC_DIRECTORY=f"{os.environ['PREFECT_HOME']}/ui",  # or it writes into its package
            PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
        )
    from prefect.server.api.server import create_app

    gc.freeze()  # `create_app` collects by itself

    def on_start() -> None:
        if is_ephemeral and not is_copied:
            keep_template(database)
        gc.freeze()
        gc.enable()
        print("ready", flush=True)

    server = _Server(uvicorn.Config(create_app(ephemeral=is_ephemeral, final=True), log_level="error", lifespan="on"))
    server.on_start = on_start
    server.run([socket.socket(fileno=int(sys.argv[1]))])


if __name__ == "__main__":
    main()
