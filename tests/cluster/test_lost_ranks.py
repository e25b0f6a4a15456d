import os
import signal

import pytest
from hosts import wait_until
from launches import SECONDS_TO_FAIL, SHORT_TIMEOUT, mpirun
from trainings import EARLIER_OUTPUT, Training


@pytest.mark.parametrize(("way", "victim"), [("replicas", 2), ("ring", 0)])
def test_a_killed_rank_ends_the_job_and_fewer_ranks_resume(hosts, way, victim):
    training = Training(way, hosts[0])
    job = mpirun(hosts, training.always_saving, (2, 1), SHORT_TIMEOUT)
    job.wait_for(training.has_saved)
    earlier = training.saved_share()
    os.kill(job.ranks()[victim], signal.SIGKILL)

    assert job.status_within(SECONDS_TO_FAIL) == 128 + signal.SIGKILL
    assert f"rank {victim} with PID" in job.stderr
    assert "signal 9" in job.stderr
    assert training.output.read_bytes() == EARLIER_OUTPUT
    assert earlier <= training.saved_share() < 1
    training.assert_resumed(mpirun(hosts, training.resuming), ranks=2)


@pytest.mark.parametrize(
    ("way", "timeout"),
    [("ring", SHORT_TIMEOUT), pytest.param("replicas", None, marks=pytest.mark.slow)],
)
def test_a_cut_link_ends_the_job_on_both_hosts(hosts, way, timeout):
    training = Training(way, hosts[0])
    job = mpirun(hosts, training.always_saving, timeout=timeout)
    job.wait_for(training.has_saved)
    earlier = training.saved_share()
    hosts[1].set_link("down")

    assert wait_until(lambda: "hopvec" not in job.processes().values(), SECONDS_TO_FAIL)
    assert f"rank 1 on {hosts[1].name} has not answered for {timeout or 20} s" in job.stderr
    training.assert_output_untouched()
    assert earlier <= training.saved_share() < 1
    hosts[1].set_link("up")
    assert job.status_within(SECONDS_TO_FAIL) != 0  # mpirun waits to hear from its daemon.
    training.assert_resumed(mpirun(hosts, training.resuming, (2, 1)), ranks=3)
