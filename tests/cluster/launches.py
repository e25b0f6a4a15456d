"""Starts a job on the hosts, and watches its processes."""

import json
import os
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from hosts import CABLE, HERE, wait_until

SECONDS_TO_FAIL = 60
SECONDS_TO_SAVE = 25
SHORT_TIMEOUT = 5

# The ranks share a few cores. The variables that begin with OMPI are Open MPI's.
RANK_VARIABLES = {
    "OMP_NUM_THREADS": "1",
    "OMP_WAIT_POLICY": "passive",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": CABLE,
    "OMPI_MCA_oob_tcp_if_include": CABLE,
}


def environment(host):
    """Nothing of a launcher that the tests themselves may run under."""
    kept = {name: os.environ[name] for name in ("PATH", "HOME")}
    return kept | RANK_VARIABLES | {"TMPDIR": str(host.folder)}


class Launch:
    """`command` runs on the first host. Every process that either host gains belongs to it."""

    def __init__(self, hosts, command, variables):
        self.hosts = hosts
        self.others = self.all_processes()
        logs = Path(tempfile.mkdtemp(dir=hosts[0].folder))
        self.out, self.err = logs / "out", logs / "err"
        with self.out.open("w") as out, self.err.open("w") as err:
            self.launcher = subprocess.Popen(
                hosts[0].command(*command),
                env=environment(hosts[0]) | variables,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )

    @property
    def stderr(self):
        return self.err.read_text()

    def all_processes(self):
        return set().union(*(host.processes() for host in self.hosts))

    def processes(self):
        """The name of each, by its id."""
        names = {}
        for process in self.all_processes() - self.others:
            with suppress(OSError):
                names[process] = Path(f"/proc/{process}/comm").read_text().strip()
        return names

    def ranks(self):
        """Their process ids, in order."""

        def rank_of(process):
            variables = Path(f"/proc/{process}/environ").read_text()
            return int(variables.partition("PMIX_RANK=")[2].partition("\0")[0])

        found = [process for process, name in self.processes().items() if name == "hopvec"]
        return sorted(found, key=rank_of)

    def is_training(self, ranks):
        """A rank catches SIGTERM only while it trains."""

        def catches(process):
            caught = Path(f"/proc/{process}/status").read_text().partition("SigCgt:")[2].split()[0]
            return int(caught, 16) >> (signal.SIGTERM - 1) & 1

        return sum(map(catches, self.ranks())) == ranks

    def wait_for(self, condition):
        wait_until(lambda: condition() or self.launcher.poll() is not None)
        assert condition(), self.stderr

    def status_within(self, seconds):
        """The launcher's, once nothing of the job is left on either host."""
        start = time.monotonic()
        ended = wait_until(
            lambda: self.launcher.poll() is not None and not self.processes(), seconds
        )
        assert ended, f"after {seconds} s, these still run: {self.processes()}\n{self.stderr}"
        print(f"The last process ended after {time.monotonic() - start:.1f} s.\n{self.stderr}")
        return self.launcher.returncode

    def result(self):
        assert self.status_within(300) == 0, self.stderr
        return json.loads(self.out.read_text())


def mpirun(hosts, command, ranks=(1, 1), timeout=None):
    """`ranks` has a count for each host, and `timeout` is HOPVEC_RANK_TIMEOUT."""
    slots = ",".join(f"{host.name}:{n}" for host, n in zip(hosts, ranks, strict=True) if n)
    options = ["--host", slots, "-n", sum(ranks), "--mca", "plm_rsh_agent", HERE / "rsh"]
    for name in ("OMP_NUM_THREADS", "OMP_WAIT_POLICY"):
        options += ["-x", name]
    if timeout is not None:
        options += ["-x", f"HOPVEC_RANK_TIMEOUT={timeout}"]
    return Launch(hosts, ["mpirun", *options, *command], {})
