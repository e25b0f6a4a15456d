import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from programs import BUILD, ROOT, run


def exported(library):
    return set(run("nm", "-DC", "--defined-only", "--just-symbols", library).splitlines())


@pytest.fixture(scope="module")
def examples(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    shutil.copytree(ROOT / "examples", folder / "source")
    strict = "-DCMAKE_C_FLAGS=-std=c99 -Wall -Wextra -pedantic -Werror"
    run("cmake", "-GNinja", "-S", "source", f"-DCMAKE_PREFIX_PATH={prefix}", strict, cwd=folder)
    run("ninja", cwd=folder)
    assert "CUDA" not in (folder / "CMakeCache.txt").read_text()
    return folder


def test_the_cpp_examples(examples):
    assert run(examples / "aggregate") == "2 2.5 2\n"
    assert run(examples / "own_method") == "nodes 0 and 7 are 7.0 apart\n"


def test_the_c_example_embeds_unseen_nodes_as_the_command_does(prefix, examples, tmp_path):
    model = ROOT / "tests/fixtures/model-v1-sage.safetensors"
    (tmp_path / "path.txt").write_text("0 1\n1 2\n")
    np.save(tmp_path / "x.npy", np.arange(6, dtype=np.float32).reshape(3, 2) % 5)
    files = ["--input", "path.txt", "--features", "x.npy", "--output", "z.npy"]
    run(prefix / "bin/hopvec", "embed", "--model", model, *files, cwd=tmp_path)
    printed = np.loadtxt(run(examples / "embed_unseen", model).splitlines())
    np.testing.assert_allclose(printed, np.load(tmp_path / "z.npy"), atol=1e-5)


def test_the_plugins_are_loaded_from_the_prefix(prefix, examples, tmp_path):
    if not (BUILD / "lib/libhopvec_cuda.so").exists():
        pytest.skip("built without CUDA")
    (tmp_path / "path.txt").write_text("0 1\n1 2\n")
    for command in (
        [examples / "aggregate"],
        [examples / "embed_unseen", ROOT / "tests/fixtures/model-v1-sage.safetensors"],
        [prefix / "bin/hopvec", "embed", "--input", "path.txt", "--output", "z.emb"],
    ):
        run(*command, cwd=tmp_path, LD_DEBUG="libs", LD_DEBUG_OUTPUT=tmp_path / "log")
        log = next(tmp_path.glob("log.*"))
        found = re.findall(r"calling init: (.*libhopvec_cuda.so)", log.read_text())
        assert [Path(path).resolve().parent for path in found] == [prefix / "lib"]
        log.unlink()


def test_nothing_installed_names_the_checkout(prefix):
    for file in prefix.rglob("*"):
        if file.is_file():
            binary = file.read_bytes().startswith(b"\x7fELF")
            assert str(ROOT) not in (run("readelf", "-d", file) if binary else file.read_text())


def test_the_c_library_exports_its_header_and_no_more(prefix):
    header = (prefix / "include/hopvec/hopvec.h").read_text()
    declared = set(re.findall(r"HOPVEC_API [^(]*?(hopvec_\w+)\(", header))
    assert {name.split("@")[0] for name in exported(prefix / "lib/libhopvec_c.so")} == declared


def test_the_cpp_library_exports_the_listed_names(prefix):
    """A name may be added to the list, but never removed."""
    names = {re.split(r"[(\[]", name)[0] for name in exported(prefix / "lib/libhopvec.so")}
    assert names == set(Path(__file__).with_name("exported.txt").read_text().splitlines())


def test_cpack_makes_a_deb_and_a_tarball(tmp_path):
    run("cpack", "-B", tmp_path, cwd=BUILD)
    (deb,), (tarball,) = tmp_path.glob("*.deb"), tmp_path.glob("*.tar.gz")
    run("dpkg-deb", "--extract", deb, tmp_path / "deb")
    run("tar", "-xf", tarball, "-C", tmp_path)
    for prefix in (tmp_path / "deb/usr", tmp_path / tarball.name.removesuffix(".tar.gz")):
        assert "0.1" in run(prefix / "bin/hopvec", "--version")
        assert len(list(prefix.rglob("hopvec-config.cmake"))) == 1
        assert not list(prefix.rglob("*.py"))
