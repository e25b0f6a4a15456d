"""The linter of includes, on small trees with one fault each."""

import subprocess
import sys

import pytest
from programs import ROOT

SOUND = {
    "host/cli/main.cpp": ['"host/check/cases.hpp"', '"host/graph/csr.hpp"', "<CLI/CLI.hpp>"],
    "host/training/skipgram/plan.hpp": ['"host/training/loop.hpp"', '"kernels/backend.hpp"'],
    "kernels/cuda/walk.cu": ['"hopvec/view.hpp"', "<cuda_runtime.h>"],
    "include/hopvec/ops/walk.hpp": ['"hopvec/view.hpp"', "<string_view>", "<stdint.h>"],
}


def lint(folder, files):
    for name, headers in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(f"#include {header}\n" for header in headers))
    command = [sys.executable, ROOT / "scripts/includes.py", folder]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_sound_tree_passes(tmp_path):
    done = lint(tmp_path, SOUND)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("file", "header", "message"),
    [
        ("host/graph/a.cpp", '"host/ops/b.hpp"', "a.cpp:1: host/graph includes host/ops/b.hpp"),
        ("host/graph/a.cpp", "<host/ops/b.hpp>", "host/ops is above it"),
        ("host/graph/a.cpp", '"../ops/b.hpp"', "not named from the root"),
        ("host/graph/a.cpp", '"host/graph/../ops/b.hpp"', "not named from the root"),
        ("host/graph/a.cpp", '"tests/support/b.hpp"', "in no layer"),
        ("host/new/a.cpp", "<vector>", "its folder is in no layer"),
        ("host/check/a.hpp", '"host/cli/b.hpp"', "each other: host/check, host/cli"),
        ("kernels/cuda/a.cuh", '"host/runtime/b.hpp"', "host/runtime is above it"),
        ("include/hopvec/a.hpp", '"kernels/backend.hpp"', "kernels is above it"),
        ("include/hopvec/a.h", "<cuda_runtime.h>", "not standard"),
        ("include/hopvec/a.hpp", "<fmt/core.h>", "not standard"),
    ],
)
def test_each_fault_is_named(tmp_path, file, header, message):
    done = lint(tmp_path, SOUND | {file: [header]})
    assert done.returncode == 1
    assert message in done.stderr.splitlines()[0]
