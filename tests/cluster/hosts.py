"""Two hosts that are namespaces of this machine, joined by a cable and to nothing else."""

import os
import secrets
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

HERE = Path(__file__).resolve().parent
CABLE = "cable"
ADDRESSES = ("192.0.2.1", "192.0.2.2")


def run(*command, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=120, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wait_until(condition, seconds=120):
    """Whether it came true in time."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def why_no_hosts():
    """None if this machine lets us make them."""
    trial = "mount -t tmpfs none /run && ip netns add trial && ip link add type veth"
    try:
        run("unshare", "--net", "--uts", "--mount", "sh", "-ec", trial)
    except (AssertionError, FileNotFoundError) as error:
        return f"cannot make network namespaces: {str(error).strip()}"
    return None


class Host:
    """It shares `folder` with the other host, but for folder/local and the small folder/disk."""

    def __init__(self, name, address, folder, first_process):
        self.name = name
        self.address = address
        self.folder = folder
        self.first_process = first_process
        self.disk = Path(f"/proc/{first_process}/root{folder}/disk")

    def command(self, *words):
        enter = f"nsenter --target {self.first_process} --net --uts --mount --wd"
        return [*enter.split(), *map(str, words)]

    def processes(self):
        return processes_in(self.name)

    def set_link(self, state):
        run("ip", "-n", self.name, "link", "set", CABLE, state)

    def fill_disk(self, leaving):
        """Returns the file that fills it."""
        space = os.statvfs(self.disk)
        filler = self.disk / "filler"
        filler.write_bytes(bytes(space.f_bavail * space.f_frsize - leaving))
        return filler


def processes_in(namespace):
    return set(map(int, run("ip", "netns", "pids", namespace).split()))


def remove(namespace):
    def is_empty():
        left = processes_in(namespace)
        for process in left:
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
        return not left

    wait_until(is_empty)
    run("ip", "netns", "delete", namespace)


@contextmanager
def one_host(name, address, folder):
    with ExitStack() as cleanup:
        run("ip", "netns", "add", name)
        cleanup.callback(remove, name)
        boot = ["ip", "netns", "exec", name, "unshare", "--uts", "--mount", HERE / "boot", name]
        first = cleanup.enter_context(
            subprocess.Popen(boot, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        )
        assert first.stdout.readline() == b"up\n"
        yield Host(name, address, folder, first.pid)


@contextmanager
def two_hosts(folder):
    pair = secrets.token_hex(4)  # Slurm gives rank 0 to the name that sorts first.
    names = [f"hopvec-{pair}-{place}" for place in ("first", "second")]
    known = [*zip(ADDRESSES, names, strict=True), ("127.0.0.1", "localhost")]
    (folder / "hosts").write_text("".join(f"{address} {name}\n" for address, name in known))
    (folder / "disk").mkdir()
    (folder / "local").mkdir()
    with (
        one_host(names[0], ADDRESSES[0], folder) as first,
        one_host(names[1], ADDRESSES[1], folder) as second,
    ):
        veth = f"link add {CABLE} netns {first.name} type veth peer {CABLE} netns {second.name}"
        run("ip", *veth.split())
        for host in (first, second):
            run("ip", "-n", host.name, "address", "add", f"{host.address}/24", "dev", CABLE)
            host.set_link("up")
        yield first, second
