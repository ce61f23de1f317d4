"""The installed command in a process of its own, watched from outside."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

import saliency_ops
from saliency_ops.tasks.runtime.janitor import is_alive

PATIENCE = 400
_UNDER_TEST = Path(saliency_ops.__file__).parents[1]
_OURS = ("PREFECT", "RAY", "DO_NOT_TRACK", "XDG_STATE_HOME")  # the command must set these itself


def guarded_variables(folder):
    """A home of its own, the plugins in `folder`, and no way past loopback."""
    (folder / "home").mkdir(exist_ok=True)
    return {name: value for name, value in os.environ.items() if not name.startswith(_OURS)} | {
        "HOME": str(folder / "home"),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": f"{Path(__file__).with_name('guard')}:{folder / 'plugins'}:{_UNDER_TEST}",
        "GUARD_LOG": str(folder / "guard.log"),
    }


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return result


class Watched:
    """A command in a process group of its own, and every process and listening address that it was seen to have."""

    def __init__(self, folder, *arguments, variables=None, program="saliency", wrapper=()):
        self.home, self.guard_log = folder / "home", folder / "guard.log"
        self.out, self.err = (folder / f"{time.monotonic_ns()}.{name}" for name in ("out", "err"))
        command = [*wrapper, Path(sys.executable).with_name(program), *map(str, arguments)]
        variables = guarded_variables(folder) | (variables or {})
        # A runner in the background ignores Ctrl-C, and its children would inherit that.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with self.out.open("w") as out, self.err.open("w") as err:
            streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err}
            self.process = psutil.Popen(command, env=variables, process_group=0, **streams)
        self.seen, self.hosts = {self.process}, set()

    def until(self, condition=lambda: False):
        """Returns its exit status, or None if it still runs."""
        wait_for(lambda: self._look() or self.process.poll() is not None or condition())
        return self.process.returncode

    def _look(self):
        with suppress(psutil.Error):
            self.seen.update(self.process.children(recursive=True))
        pids = {process.pid for process in self.seen}
        listening = (each for each in psutil.net_connections("tcp") if each.status == "LISTEN")
        self.hosts.update(each.laddr.ip for each in listening if each.pid in pids)

    def survivors(self):
        return list(filter(is_alive, self.seen))

    def kill(self):
        self._look()
        for process in self.survivors():
            with suppress(psutil.NoSuchProcess):
                process.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
