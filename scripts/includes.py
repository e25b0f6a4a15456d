"""Usage: includes.py [ROOT]

Fails if an #include in host/, kernels/ or include/ points the wrong way.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# A folder includes those of the rows below, and those of its own row unless that makes a cycle.
LAYERS = [
    "host/cli host/bindings host/check",
    "host/jobs",
    "host/settings",
    "host/io host/analysis",
    "host/training",
    "host/store host/solver",
    "host/model",
    "host/ops",
    "host/sparse",
    "host/graph host/distributed",
    "host/runtime",
    "kernels",
    "include/hopvec",
]
DEPTHS = {folder: depth for depth, row in enumerate(LAYERS) for folder in row.split()}
SUFFIXES = {".c", ".cpp", ".cu", ".cuh", ".h", ".hpp"}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')
OWN_HEADER = re.compile(r"(bench|hopvec|host|kernels|tests)/")
STANDARD_HEADER = re.compile(r"[a-z_]+|std[a-z]+\.h")


def folder_of(path: str) -> str | None:
    path = re.sub("^hopvec/", "include/hopvec/", path)
    if ".." in path.split("/"):
        return None
    return next((folder for folder in DEPTHS if path.startswith(f"{folder}/")), None)


def sources(root: Path) -> list[Path]:
    files = (file for top in ("host", "include", "kernels") for file in (root / top).rglob("*"))
    return sorted(file for file in files if file.suffix in SUFFIXES)


def findings(root: Path) -> Iterator[str]:
    included = defaultdict(set)
    for file in sources(root):
        name = file.relative_to(root).as_posix()
        folder = folder_of(name)
        if folder is None:
            yield f"{name}: its folder is in no layer"
            continue
        for number, line in enumerate(file.read_text().splitlines(), 1):
            if not (match := INCLUDE.match(line)):
                continue
            bracket, header = match.groups()
            place = f"{name}:{number}"
            if bracket == "<" and not OWN_HEADER.match(header):
                if folder == "include/hopvec" and not STANDARD_HEADER.fullmatch(header):
                    yield f"{place}: a public header includes {header}, which is not standard"
            elif (target := folder_of(header)) is None:
                yield f"{place}: {header} is in no layer, or is not named from the root"
            elif DEPTHS[target] < DEPTHS[folder]:
                yield f"{place}: {folder} includes {header}, but {target} is above it"
            elif DEPTHS[target] == DEPTHS[folder] and target != folder:
                included[folder].add(target)
    try:
        TopologicalSorter(included).prepare()
    except CycleError as error:
        yield f"these folders include each other: {', '.join(sorted(set(error.args[1])))}"


if __name__ == "__main__":
    found = list(findings(Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1])))
    if found:
        sys.exit("\n".join([*found, "The layers are listed in scripts/includes.py."]))
