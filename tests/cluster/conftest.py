"""HOPVEC_PROGRAM names another program than build/bin/hopvec. With -rP, pytest shows how long each
job took to end, and what it said."""

import shutil

import pytest

pytest.register_assert_rewrite("hosts", "launches", "slurm", "trainings")

from hosts import two_hosts, why_no_hosts  # noqa: E402
from trainings import generate  # noqa: E402


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    if reason := why_no_hosts():
        pytest.skip(reason)
    folder = tmp_path_factory.mktemp("inputs")
    generate(folder)
    return folder


@pytest.fixture
def hosts(inputs, tmp_path_factory):
    # The path is short, because sockets are made under it.
    folder = tmp_path_factory.mktemp("hosts")
    shutil.copytree(inputs, folder, dirs_exist_ok=True)
    with two_hosts(folder) as both:
        yield both
