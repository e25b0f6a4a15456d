"""Usage: tidy.py BUILD FILE...

Runs clang-tidy once on each file. The build compiles some files several times, and clang-tidy
cannot read nvcc's commands, so each file gets its first command from the C++ compiler. For a CUDA
file, that is the emulated build's.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The commands are GCC's, and GCC reports the compiler warnings.
CLANG_FLAGS = ["-w", "-Qunused-arguments"]
GCC_ONLY_FLAGS = {"-fno-tree-sra"}


def first_commands(build: Path) -> dict[Path, dict[str, str]]:
    commands: dict[Path, dict[str, str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = entry["command"].split(" ")
        if Path(words[0]).name != "nvcc":
            entry["command"] = " ".join(word for word in words if word not in GCC_ONLY_FLAGS)
            commands.setdefault(Path(entry["file"]).resolve(), entry)
    return commands


def is_clean(database: str, file: Path) -> bool:
    flags = [f"--extra-arg={flag}" for flag in CLANG_FLAGS]
    run = subprocess.run(
        ["clang-tidy", "--quiet", "-p", database, *flags, file], capture_output=True, text=True
    )
    if run.returncode != 0:
        print(run.stdout + run.stderr, flush=True)
    return run.returncode == 0


def main() -> int:
    commands = first_commands(Path(sys.argv[1]))
    files = [Path(name).resolve() for name in sys.argv[2:]]
    for file in files:
        if file not in commands:
            print(f"clang-tidy skips {os.path.relpath(file)}: no C++ compiler builds it here")
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(os.cpu_count()) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        runs = [pool.submit(is_clean, database, file) for file in files if file in commands]
        return 0 if all(run.result() for run in runs) else 1


if __name__ == "__main__":
    sys.exit(main())
