"""Configures a project that only looks for CUDA, as hopvec does."""

import shutil
import subprocess

import pytest
from programs import ROOT

PROJECT = f"""
cmake_minimum_required(VERSION 3.25)
project(probe CXX)
set(HOPVEC_CUDA ON)
include({ROOT}/cmake/cuda.cmake)
message("with=${{HOPVEC_WITH_CUDA}} ${{CMAKE_CUDA_COMPILER}} ${{CMAKE_CUDA_ARCHITECTURES}}.")
"""


def configure(folder, monkeypatch, script):
    (folder / "CMakeLists.txt").write_text(PROJECT)
    (folder / "own-nvcc").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "own-nvcc").chmod(0o755)
    monkeypatch.setenv("CUDACXX", str(folder / "own-nvcc"))
    done = subprocess.run(
        ["cmake", "-GNinja", "-B", "build"], cwd=folder, capture_output=True, text=True
    )
    return done.returncode, " ".join(done.stderr.split())


def test_an_old_nvcc_gives_a_cpu_build(tmp_path, monkeypatch):
    status, said = configure(
        tmp_path, monkeypatch, "echo 'Cuda compilation tools, release 11.8, V11'"
    )
    assert status == 0
    assert "is of CUDA 11.8, and the GPU back end needs 13.0" in said
    assert "with=OFF" in said


def test_a_broken_nvcc_is_named(tmp_path, monkeypatch):
    status, said = configure(tmp_path, monkeypatch, "exit 1")
    assert status != 0
    assert "own-nvcc is no nvcc that runs" in said


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
def test_the_compiler_and_the_architectures_come_from_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDAARCHS", "89")
    status, said = configure(tmp_path, monkeypatch, 'exec nvcc "$@"')
    assert status == 0
    assert f"with=ON {tmp_path}/own-nvcc 89." in said
