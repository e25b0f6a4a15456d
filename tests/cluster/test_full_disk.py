import signal

import pytest
from launches import SECONDS_TO_FAIL, SECONDS_TO_SAVE, SHORT_TIMEOUT, mpirun
from trainings import Training

ROOM = 16384  # Enough to begin a file, but not to finish it.


def assert_fails_to_write(job, name):
    job.wait_for(lambda: "error" in job.stderr)
    assert job.status_within(SECONDS_TO_FAIL) == 1
    assert f"rank 0: error: cannot write disk/{name}: No space left on device" in job.stderr


@pytest.mark.parametrize("way", ["replicas", "ring"])
def test_a_checkpoint_that_does_not_fit_leaves_the_earlier_one(hosts, way):
    training = Training(way, hosts[0])
    job = mpirun(hosts, training.always_saving)
    job.wait_for(training.has_saved)
    job.launcher.send_signal(signal.SIGUSR1)
    job.status_within(SECONDS_TO_SAVE)
    earlier = training.checkpoint.read_bytes()
    filler = hosts[0].fill_disk(leaving=ROOM)

    job = mpirun(hosts, [*training.always_saving, "--resume"], timeout=SHORT_TIMEOUT)
    assert_fails_to_write(job, "checkpoint")
    assert training.checkpoint.read_bytes() == earlier
    training.assert_output_untouched()
    filler.unlink()
    training.assert_resumed(mpirun(hosts, training.resuming), ranks=2)


@pytest.mark.parametrize("way", ["ring", "rows"])
def test_an_output_that_does_not_fit_leaves_the_earlier_one_and_loses_no_training(hosts, way):
    training = Training(way, hosts[0], checkpoint_on_disk=False)
    filler = hosts[0].fill_disk(leaving=ROOM)

    assert_fails_to_write(mpirun(hosts, training.command, timeout=SHORT_TIMEOUT), "vectors.npz")
    training.assert_output_untouched()
    assert training.saved_share() == 1
    filler.unlink()
    training.assert_resumed(mpirun(hosts, training.resuming, (1, 2)), ranks=3)
