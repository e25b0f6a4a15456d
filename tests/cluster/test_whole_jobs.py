import pytest
from launches import mpirun
from trainings import Training


@pytest.mark.parametrize(
    ("way", "ranks"),
    [("replicas", (2, 1)), ("ring", (1, 2)), ("rows", (2, 1)), ("seeds", (1, 1))],
    ids=str,
)
def test_two_hosts_share_one_job_and_the_first_writes(hosts, way, ranks):
    training = Training(way, hosts[0])
    result = mpirun(hosts, training.command, ranks).result()

    assert [rank["rank"] for rank in result["ranks"]] == list(range(sum(ranks)))
    assert (result.get("partitions", 1) > 1) == (way == "ring")
    work = [rank["pairs_trained"] for rank in result["ranks"]]
    assert min(work) > max(work) / 2
    assert all(rank["bytes_exchanged"] > 0 for rank in result["ranks"])
    training.assert_good_output()
    assert not list(hosts[1].disk.iterdir())
