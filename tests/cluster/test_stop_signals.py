import os
import signal

import pytest
from launches import SECONDS_TO_SAVE, mpirun
from trainings import Training


@pytest.mark.parametrize(
    ("way", "number", "to"),
    [
        ("replicas", signal.SIGTERM, "every rank"),
        ("ring", signal.SIGTERM, "the last rank"),
        ("rows", signal.SIGUSR1, "mpirun"),
        ("seeds", signal.SIGINT, "every rank"),
    ],
)
def test_a_signal_saves_and_stops_and_more_ranks_resume(hosts, way, number, to):
    training = Training(way, hosts[0])
    job = mpirun(hosts, training.command)
    job.wait_for(lambda: job.is_training(ranks=2))
    ranks = job.ranks()
    receivers = {"every rank": ranks, "the last rank": ranks[-1:], "mpirun": [job.launcher.pid]}
    for process in receivers[to]:
        os.kill(process, number)

    assert job.status_within(SECONDS_TO_SAVE) == 128 + number
    training.assert_stopped_and_saved(job)
    training.assert_resumed(mpirun(hosts, training.resuming, (2, 1)), ranks=3)
