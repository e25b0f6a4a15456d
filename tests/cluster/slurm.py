"""Debian's Slurm on the two hosts, run from the packages that scripts/test --full unpacks."""

import os
import subprocess
from contextlib import ExitStack, contextmanager

from hosts import HERE, run, wait_until
from launches import Launch, environment

UNPACKED = HERE.parents[1] / "build/packages"
PACKAGES = ("slurmctld", "slurmd", "slurm-client", "slurm-wlm-basic-plugins")

# Nothing but the two hosts can reach the daemons, so they need no authentication.
CONFIGURATION = """\
ClusterName=hopvec
SlurmctldHost={first}
SlurmUser=root
AuthType=auth/none
CredType=cred/none
PluginDir={plugins}
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmdSpoolDir={folder}/local/spool
TmpFS={folder}/local
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
KillOnBadExit=0
NodeName={first},{second} CPUs=2
PartitionName=all Nodes=ALL Default=YES
"""


def is_unpacked():
    return all((UNPACKED / package / "usr").is_dir() for package in PACKAGES)


class Slurm:
    def __init__(self, hosts):
        self.hosts = hosts
        folder = hosts[0].folder
        (plugins,) = UNPACKED.glob("slurm-wlm-basic-plugins/usr/lib/*/slurm-wlm")
        names = {"first": hosts[0].name, "second": hosts[1].name}
        configuration = folder / "slurm.conf"
        configuration.write_text(CONFIGURATION.format(folder=folder, plugins=plugins, **names))
        # A host has no control groups mounted, and slurmd stops if it cannot tell their version.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        self.variables = {
            "SLURM_CONF": str(configuration),
            "LD_LIBRARY_PATH": str(plugins),
            "PATH": f"{UNPACKED}/slurm-client/usr/bin:{os.environ['PATH']}",
        }

    def ask(self, *command):
        return run(*self.hosts[0].command(*command), env=self.variables)

    def launch(self, *command, **variables):
        return Launch(self.hosts, command, self.variables | variables)


@contextmanager
def running_slurm(hosts):
    slurm = Slurm(hosts)
    slurmd = UNPACKED / "slurmd/usr/sbin"
    daemons = [(hosts[0], [UNPACKED / "slurmctld/usr/sbin/slurmctld-wlm"])]
    daemons += [(host, [slurmd / "slurmd-wlm", "-d", slurmd / "slurmstepd-wlm"]) for host in hosts]
    log = hosts[0].folder / "slurm.log"
    with ExitStack() as cleanup, log.open("w") as output:
        for host, command in daemons:
            daemon = subprocess.Popen(
                host.command(*command, "-D"),
                env=environment(host) | slurm.variables,
                stdout=output,
                stderr=output,
            )
            cleanup.enter_context(daemon)
            cleanup.callback(daemon.kill)
        states = ("sinfo", "--noheader", "--format=%D %t")
        assert wait_until(lambda: slurm.ask(*states) == "2 idle\n", seconds=30), log.read_text()
        yield slurm
