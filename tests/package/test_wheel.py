"""scripts/check-wheel builds the wheel, and names it and the other interpreters."""

import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from programs import ROOT, run

pytestmark = pytest.mark.wheel

MANYLINUX = r"(ld-linux-x86-64|lib(c|m|dl|rt|util|pthread|resolv|mvec|gcc_s|stdc\+\+|z))\.so"
JOB = """
import numpy as np, hopvec
edges = np.array([(v, (v + 2) % 60) for v in range(60)])
x = hopvec.embed(edges, "hope", dimensions=8, device="auto").vectors + np.arange(60)[:, None] % 2
model = hopvec.train(edges, features=x, labels=np.arange(60) % 2, device="auto")
assert model.metrics["test_accuracy"] == 1
"""
LIBRARIES = "\nprint(*{line.split()[-1] for line in open('/proc/self/maps') if '.so' in line})"


@pytest.fixture(scope="module")
def wheel():
    return Path(os.environ["HOPVEC_WHEEL"])


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    for name in ("PYTHONPATH", "LD_LIBRARY_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def bare(wheel, tmp_path_factory):
    """An environment with only what the wheel asks for, installed with no compiler in reach."""
    folder = tmp_path_factory.mktemp("bare")
    run(os.environ["HOPVEC_OTHER_PYTHON"], "-m", "venv", folder)
    run(
        folder / "bin/pip",
        "install",
        "--no-compile",
        "--only-binary=:all:",
        wheel,
        PATH=folder / "bin",
        PYTHONPATH="",
    )
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(params=["OLD", "NEW"])
def beside_torch(request, wheel, tmp_path, monkeypatch):
    """A Python with PyTorch, in whose path the wheel lies beside NVIDIA's libraries."""
    python = os.environ[f"HOPVEC_{request.param}_TORCH_PYTHON"]
    run(python, "-m", "pip", "install", "--no-deps", "--target", "site", wheel)
    packages = run(python, "-c", "import sysconfig; print(sysconfig.get_path('platlib'))").strip()
    (tmp_path / "site/nvidia").symlink_to(f"{packages}/nvidia")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    return python


def loaded(python, code):
    return [Path(path).resolve() for path in run(python, "-c", code + LIBRARIES).split()]


def test_it_is_small_and_has_code_for_every_gpu(wheel):
    assert re.search(r"cp310-abi3-manylinux_2_3[0-5]_x86_64", wheel.name)
    assert wheel.stat().st_size < 100e6
    with zipfile.ZipFile(wheel) as files:
        plugin = files.extract("hopvec/lib/libhopvec_cuda.so")
        assert {"hopvec/py.typed", "hopvec/_core.pyi"} <= set(files.namelist())
    cuobjdump = next((ROOT / "build/python/disassembler").rglob("bin/cuobjdump"))
    found = set(re.findall(r"sm_(\d+)", run(cuobjdump, "--list-elf", plugin)))
    assert found == set(re.findall(r"\d+", os.environ.get("CUDAARCHS", "80 89 90 100 120")))


def test_it_loads_nothing_else_from_the_system(bare):
    python = Path(os.environ["HOPVEC_OTHER_PYTHON"]).parents[1].resolve()
    used = loaded(bare / "bin/python", JOB.replace("auto", "cpu"))
    assert any("openblas" in path.name and "hopvec" in str(path.parent) for path in used)
    for binary in bare.glob("lib/*/site-packages/hopvec/bin/hopvec"):
        used += [Path(path).resolve() for path in re.findall(r"=> (/\S+)", run("ldd", binary))]
    theirs = [path for path in used if not {bare.resolve(), python} & set(path.parents)]
    assert [path for path in theirs if not re.match(MANYLINUX, path.name)] == []


def test_the_command_runs_and_its_cmake_package_builds_the_examples(bare):
    hopvec = bare / "bin/hopvec"
    run(hopvec, "generate", "--nodes", 100, "--output", "edges.tsv")
    run(hopvec, "embed", "--input", "edges.tsv", "--output", "z.npz")
    run(
        "cmake",
        "-GNinja",
        "-S",
        ROOT / "examples",
        f"-Dhopvec_DIR={run(hopvec, '--cmake-dir').strip()}",
    )
    run("ninja")
    assert run("./aggregate") == "2 2.5 2\n"
    assert run("./embed_unseen", ROOT / "tests/fixtures/model-v1-sage.safetensors")


def test_the_extra_supplies_cuda(bare, wheel):
    run(bare / "bin/pip", "install", "--no-compile", f"{wheel}[cuda]")
    cuda = [path for path in loaded(bare / "bin/python", JOB) if path.name.startswith("libcu")]
    assert {"libcudart", "libcublas"} <= {path.name.partition(".")[0] for path in cuda}
    assert all(bare.resolve() in path.parents or "libcuda.so" in path.name for path in cuda)


@pytest.mark.parametrize("imports", ["torch, hopvec", "hopvec, torch"])
def test_it_shares_openmp_and_cuda_with_pytorch(beside_torch, imports):
    work = "assert (torch.ones(999, 999) @ torch.ones(999, 999)).exp2().isinf().all()"
    names = [path.name for path in loaded(beside_torch, f"import {imports}\n{work}{JOB}{work}")]
    assert len([name for name in names if re.match("lib[gi]?omp", name)]) == 1
    assert len([name for name in names if name.startswith("libcublas.so.13")]) <= 1


def test_the_python_tests_pass_beside_pytorch(beside_torch):
    """No PyG runs with the newest PyTorch, so that leaves out the tests that compare with it."""
    is_newest = beside_torch == os.environ["HOPVEC_NEW_TORCH_PYTHON"]
    names = ("operators", "gpu_arrays") if is_newest else ("*",)
    files = [file for name in names for file in ROOT.glob(f"tests/python/test_{name}.py")]
    run(beside_torch, "-m", "pytest", "-p", "no:cacheprovider", *files)
