"""Usage: tidy.py BUILD FILE...

Runs clang-tidy once on each file. The build compiles some files several times, and clang-tidy
cannot read nvcc's commands, so each file gets the macros and include paths of its first command
from the C++ compiler. For a CUDA file, that is the emulated build's.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# From this version on, the checks skip system headers, which halves their time.
CLANG, CLANG_TIDY = "clang++-22", "clang-tidy-22"
# A precompiled header serves only files with these same flags. GCC reports the compiler warnings.
CXX_FLAGS = ["-std=c++20", "-fopenmp", "-DNDEBUG", "-w", f"-I{ROOT}"]
COMMON_HEADERS = ROOT / "cmake/common_headers.hpp"
TEST_HEADERS = ROOT / "tests/support/common_headers.hpp"


def preprocessor_flags(build: Path) -> dict[Path, list[str]]:
    flags: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        if Path(words[0]).name == "nvcc":
            continue
        kept: list[str] = []
        for word, following in pairwise(words):
            if word.startswith(("-D", "-I")):
                kept.append(word)
            elif word in ("-isystem", "-include") and "cmake_pch" not in following:
                kept += [word, following]
        flags.setdefault(Path(entry["file"]).resolve(), kept)
    return flags


def precompile(header: Path, output: Path) -> list[str]:
    """Returns the flags that use it."""
    command = [CLANG, *CXX_FLAGS, "-fpch-instantiate-templates", "-xc++-header", str(header)]
    subprocess.run([*command, "-o", output], check=True)
    return ["-include-pch", str(output)]


def is_clean(file: Path, flags: list[str]) -> bool:
    run = subprocess.run(
        [CLANG_TIDY, "--quiet", file, "--", *flags], capture_output=True, text=True
    )
    if run.returncode != 0:
        print(run.stdout + run.stderr, flush=True)
    return run.returncode == 0


def main() -> int:
    flags_of = preprocessor_flags(Path(sys.argv[1]))
    # Clang's omp.h comes in a package that conflicts with those of its other versions.
    gcc_headers = subprocess.check_output(["g++", "-print-file-name=include"], text=True).strip()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        common, for_tests = pool.map(
            precompile, [COMMON_HEADERS, TEST_HEADERS], [Path(folder, name) for name in "ab"]
        )
        runs = []
        for name in sys.argv[2:]:
            file = Path(name).resolve()
            if file not in flags_of:
                print(f"clang-tidy skips {name}: no C++ compiler builds it here")
                continue
            flags = flags_of[file]
            if file.suffix != ".c":
                uses_gtest = file.suffix == ".cpp" and file.is_relative_to(ROOT / "tests")
                precompiled = for_tests if uses_gtest else common
                flags = ["-xc++", *precompiled, *flags, *CXX_FLAGS, "-idirafter", gcc_headers]
            runs.append(pool.submit(is_clean, file, flags))
        return 0 if all(run.result() for run in runs) else 1


if __name__ == "__main__":
    sys.exit(main())
