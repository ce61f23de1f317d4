"""Hosts made of Linux namespaces. Each has its own addresses, name, processes and disk, and no route to anywhere else.

A host, like the switch that joins them, ends when a pipe from this process closes. So nothing outlives even a SIGKILL.
"""

import os
import shutil
import stat
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks.common.data import ROOT

USER = 1000  # as in the image
_PROGRAMS = "ip", "unshare", "nsenter", "setpriv", "chroot", "wget"
_SYSTEM = [Path(each) for each in ("/usr", "/bin", "/sbin", "/lib", "/lib64") if Path(each).exists()]
_CODE = [Path(each).resolve() for each in (sys.base_prefix, ROOT, sys.prefix)]
# Ray finds its own address by looking up the route to this one. Here it is made a name for the host itself.
_ASKED_BY_RAY = "8.8.8.8"
_NOBODY = "02:00:00:00:00:01"  # a hardware address that no host has


def obstacle() -> str | None:
    """Why there can be no such hosts here, if there cannot."""
    if sys.platform != "linux" or os.geteuid() != 0:
        return "it needs root on Linux"
    if missing := [each for each in _PROGRAMS if not shutil.which(each)]:
        return f"it needs {', '.join(missing)}"
    if closed := [each for each in _CODE if not each.stat().st_mode & stat.S_IROTH]:
        return f"its user cannot read {closed[0]}"
    trial = "mount -t sysfs -o ro sysfs /sys && ip link add name one type veth && ip link add name two type bridge"
    namespaces = ["--net", "--uts", "--ipc", "--pid", "--fork", "--mount-proc"]
    done = subprocess.run(["unshare", *namespaces, "sh", "-c", trial], capture_output=True, text=True)
    return f"it needs namespaces: {done.stderr.strip()}" if done.returncode else None


class _Namespaces:
    """They last as long as their first process, which must echo its input."""

    def __init__(self, kinds: Iterable[str], command: Sequence[object]) -> None:
        flags = [f"--{kind}" for kind in (*kinds, "net", "pid", "kill-child")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
        self._holder = psutil.Popen(["unshare", *flags, *map(str, command)], bufsize=0, umask=0o022, **pipes)
        self._holder.stdin.write(b"\n")
        assert self._holder.stdout.readline(), f"{command} failed"
        (first,) = self._holder.children()
        self.pid = first.pid

    def ip(self, *commands: str) -> None:
        command = ["nsenter", f"--target={self.pid}", "--net", "ip", "-batch", "-"]
        subprocess.run(command, input="\n".join(commands), text=True, check=True)

    def end(self) -> None:
        self._holder.communicate()


class Switch(ExitStack):
    """A bridge for each network, in a namespace of their own."""

    def __init__(self, networks: Mapping[str, Sequence[str]]) -> None:
        """`networks` has the names of the hosts on each."""
        super().__init__()
        self._namespaces = _Namespaces([], ["cat"])
        self.callback(self._namespaces.end)
        self.ip = self._namespaces.ip
        self.ip(*(f"link add name net{number} up type bridge" for number in range(len(networks))))
        self._addresses = [
            {name: f"10.20.{number}.{place}" for place, name in enumerate(names, 1)}
            for number, names in enumerate(networks.values())
        ]

    def networks_of(self, name: str) -> dict[int, dict[str, str]]:
        """The addresses on each of a host's networks."""
        return {number: addresses for number, addresses in enumerate(self._addresses) if name in addresses}


class Host:
    """Its disk outlasts `power_off`, and `boot` starts it again with the same addresses."""

    def __init__(self, name: str, disk: Path, switch: Switch, shm_size: str = "64m") -> None:
        self.name, self.disk, self._switch, self._shm_size = name, disk, switch, shm_size
        self._namespaces: _Namespaces | None = None
        self._networks = switch.networks_of(name)
        self.address = next(iter(self._networks.values()))[name]
        known = [f"{address} {host}\n" for each in self._networks.values() for host, address in each.items()]
        self.write("/etc/hosts", "".join(["127.0.0.1 localhost\n", *known]))
        self.write("/etc/nsswitch.conf", "hosts: files\n")
        self.write("/etc/timezone", "Etc/UTC\n")
        self.write("/etc/passwd", f"saliency:x:{USER}:{USER}::/home/saliency:/bin/sh\n")
        self.make_folder("/tmp")

    @property
    def is_on(self) -> bool:
        return self._namespaces is not None

    def file(self, path: str) -> Path:
        return self.disk / path.lstrip("/")

    def make_folder(self, path: str) -> None:
        self.file(path).mkdir(parents=True, exist_ok=True)
        os.chown(self.file(path), USER, USER)

    def write(self, path: str, text: str) -> None:
        """The file appears whole."""
        self.file(path).parent.mkdir(parents=True, exist_ok=True)
        self.file(f"{path}.tmp").write_text(text)
        self.file(f"{path}.tmp").replace(self.file(path))

    def boot(self) -> None:
        script = ["sh", Path(__file__).with_name("boot.sh"), self.name, self.disk, self._shm_size, *_SYSTEM, *_CODE]
        self._namespaces = own = _Namespaces(["mount", "uts", "ipc"], script)
        for place, (number, addresses) in enumerate(self._networks.items()):
            address, card = addresses[self.name], f"eth{place}"
            hardware = "02:00:" + ":".join(f"{int(part):02x}" for part in address.split("."))
            peer = f"peer name {card} address {hardware} netns {own.pid}"
            self._switch.ip(f"link add name {address} master net{number} up type veth {peer}")
            own.ip(f"address add {address}/24 dev {card}", f"link set {card} up")
        own.ip(f"route add local {_ASKED_BY_RAY} dev lo src {self.address}")

    def start(self, command: Sequence[str], variables: Mapping[str, str], log: Path) -> psutil.Popen:
        """As a user with no privileges, who has only these variables."""
        assert self._namespaces, f"{self.name} is off"
        enter = ["nsenter", f"--target={self._namespaces.pid}", "--net", "--mount", "--uts", "--ipc", "--pid"]
        user = ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups", "--no-new-privs"]
        home = ["env", f"--chdir={variables['HOME']}"]
        with log.open("ab") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output, "start_new_session": True}
            return psutil.Popen([*enter, "--root", "--wd", *user, *home, *command], env=variables, **streams)

    def power_off(self) -> None:
        """The cables go first, so that nobody is told of its end."""
        if self._namespaces:
            self._switch.ip(*(f"link delete {each[self.name]}" for each in self._networks.values()))
            self._namespaces.end()
            self._namespaces = None

    def cut_off(self, other: "Host") -> None:
        """Packets between the two vanish without an error."""
        for near, far in (self, other), (other, self):
            near._ip(f"neighbour replace {far.address} lladdr {_NOBODY} dev eth0 nud permanent")

    def reconnect(self, other: "Host") -> None:
        for near, far in (self, other), (other, self):
            near._ip(f"neighbour flush to {far.address} dev eth0 nud all")

    def _ip(self, command: str) -> None:
        if self._namespaces:
            self._namespaces.ip(command)
