"""Each of these compiles hopvec. Those that use git see only what is committed."""

import sys

import pytest
from programs import ROOT, run

pytestmark = pytest.mark.slow

FETCHING_PROJECT = f"""
cmake_minimum_required(VERSION 3.25)
project(user CXX)
include(FetchContent)
FetchContent_Declare(hopvec GIT_REPOSITORY file://{ROOT} GIT_TAG {{commit}})
FetchContent_MakeAvailable(hopvec)
add_executable(user {ROOT}/examples/aggregate.cpp)
target_link_libraries(user PRIVATE hopvec::hopvec)
"""


def test_fetch_content(tmp_path):
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    (tmp_path / "CMakeLists.txt").write_text(FETCHING_PROJECT.format(commit=commit))
    run("cmake", "-GNinja", "-B", "build", cwd=tmp_path)
    run("ninja", "-C", "build", "user", cwd=tmp_path)
    assert run(tmp_path / "build/user") == "2 2.5 2\n"


@pytest.mark.parametrize("source", ["folder", "wheel", "git"])
def test_pip(source, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    run(sys.executable, "-m", "venv", "env")
    requirement = f"git+file://{ROOT}" if source == "git" else ROOT
    if source == "wheel":
        run("env/bin/pip", "wheel", "--no-deps", ROOT)
        (requirement,) = tmp_path.glob("hopvec-*.whl")
    run("env/bin/pip", "install", requirement)
    run("env/bin/hopvec", "generate", "--output", "edges.tsv")
    program = "import hopvec; print(hopvec.embed('edges.tsv', num_walks=1).vectors.shape[1])"
    assert run("env/bin/python", "-c", program) == "128\n"
