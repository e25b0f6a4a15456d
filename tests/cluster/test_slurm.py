import json
import os
import shlex
import signal

import pytest
from launches import SECONDS_TO_FAIL, SECONDS_TO_SAVE
from slurm import is_unpacked, running_slurm
from trainings import EARLIER_OUTPUT, Training

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not is_unpacked(), reason="scripts/test --full unpacks Slurm"),
]

ON_BOTH = ["srun", "--mpi=pmix", "--nodes=2", "--ntasks=2"]


@pytest.fixture
def slurm(hosts):
    with running_slurm(hosts) as running:
        yield running


@pytest.fixture
def training(hosts):
    return Training("replicas", hosts[0])


def test_the_tasks_of_srun_are_one_job(slurm, training):
    result = slurm.launch(*ON_BOTH, *training.command).result()
    assert [rank["rank"] for rank in result["ranks"]] == [0, 1]
    training.assert_good_output()


def test_tasks_that_cannot_reach_each_other_are_refused(slurm, training):
    job = slurm.launch("srun", "--mpi=none", "--ntasks=2", *training.command)
    assert job.status_within(SECONDS_TO_FAIL) != 0
    assert "give srun --mpi=pmix" in job.stderr
    training.assert_output_untouched()


@pytest.mark.parametrize("mpi", ["none", "pmix"])
def test_one_task_runs_alone(slurm, hosts, training, mpi):
    srun = ["srun", f"--mpi={mpi}", "--ntasks=1", f"--nodelist={hosts[0].name}"]
    assert "ranks" not in slurm.launch(*srun, *training.command).result()
    training.assert_good_output()


@pytest.mark.parametrize(("launcher", "ranks"), [([], 0), (["mpirun"], 2)], ids=["alone", "mpirun"])
def test_a_batch_script_has_ranks_only_through_a_launcher(slurm, hosts, training, launcher, ranks):
    script = shlex.join(map(str, [*launcher, *training.command]))
    sbatch = ["sbatch", "--wait", "--nodes=2", "--ntasks=2", "--output=result", "--error=said"]
    job = slurm.launch(*sbatch, "--wrap", script)
    assert job.status_within(300) == 0, (hosts[0].folder / "said").read_text()
    assert len(json.loads((hosts[0].folder / "result").read_text()).get("ranks", [])) == ranks
    training.assert_good_output()


def test_an_error_of_one_rank_ends_every_task(slurm, hosts, training):
    hosts[0].fill_disk(leaving=65536)
    job = slurm.launch(*ON_BOTH, *training.always_saving)
    job.wait_for(lambda: "error" in job.stderr)

    assert job.status_within(SECONDS_TO_FAIL) != 0
    assert "rank 0: error: cannot write disk/checkpoint: No space left on device" in job.stderr
    training.assert_output_untouched()


@pytest.mark.parametrize("victim", [0, 1])
def test_a_killed_rank_ends_every_task(slurm, training, victim):
    job = slurm.launch(*ON_BOTH, *training.always_saving)
    job.wait_for(training.has_saved)
    os.kill(job.ranks()[victim], signal.SIGKILL)

    assert job.status_within(SECONDS_TO_FAIL) != 0
    assert f"task {victim}: Killed" in job.stderr
    assert training.output.read_bytes() == EARLIER_OUTPUT
    training.assert_resumed(slurm.launch(*ON_BOTH, *training.resuming), ranks=2)


# With no option it does what a time limit does: SIGTERM, and SIGKILL 30 s later.
@pytest.mark.parametrize("options", [["--signal=TERM"], []], ids=["signal", "cancel"])
def test_scancel_saves_and_more_tasks_resume(slurm, training, options):
    job = slurm.launch(*ON_BOTH, "--job-name=training", *training.command)
    job.wait_for(lambda: job.is_training(ranks=2))
    slurm.ask("scancel", *options, "--name=training")

    assert job.status_within(SECONDS_TO_SAVE) != 0
    training.assert_stopped_and_saved(job)
    training.assert_resumed(slurm.launch(*ON_BOTH, "--ntasks=3", *training.resuming), ranks=3)
