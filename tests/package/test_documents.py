"""Runs the code in the manual, and follows its links and paths.

A page's blocks in one language are one program, in order.
"""

import re
import shutil
import sys

import pytest
from programs import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FOLDERS = ".ci bench cmake docs examples host include kernels scripts tests"
SOURCE = re.compile(r"\w\.(c|cmake|cpp|cu|cuh|h|hpp|py|pyi)$")
# What the reader, a script or another project makes.
NOT_OURS = {"aggregate/", "assert.h", "build/", "dist/", "gpu-bundle/", "main.py", "program.cpp"}


def pages_with(language):
    blocks = {
        page.name: re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)
        for page in PAGES
    }
    return [pytest.param("".join(code), id=name) for name, code in blocks.items() if code]


def write_inputs(folder):
    """The files that the manual takes to be the reader's: two rings of people."""
    names = ["alice", *map(str, range(1, 60))]
    tables = {
        "edges": ["source,target"]
        + [f"{names[n]},{names[(n + step) % 60]}" for n in range(60) for step in (2, 6)],
        "people": ["name,age,plan,kind"]
        + [
            f"{name},{n % 9 + 30 * (n % 2)},{'ab'[n % 3 % 2]},k{n % 2}"
            for n, name in enumerate(names)
        ],
        "labels": [f"{name},k{n % 2}" for n, name in enumerate(names)],
        "prices": [f"{name},{n}.5" for n, name in enumerate(names)],
        "split": [f"{name},{('train', 'val', 'test')[n % 3]}" for n, name in enumerate(names)],
    }
    for name, rows in tables.items():
        (folder / f"{name}.csv").write_text("\n".join(rows) + "\n")


def compile_and_run(code, compiler, library, prefix, folder):
    includes = re.findall(r"^#include.*\n", code, re.M)
    body = re.sub(r"^#include.*\n", "", code, flags=re.M)
    (folder / "page").write_text(f"{''.join(includes)}int main(void) {{\n{body}}}\n")
    flags = run(
        "pkg-config", "--cflags", "--libs", library, PKG_CONFIG_PATH=prefix / "lib/pkgconfig"
    )
    run(*compiler.split(), "page", *flags.split(), cwd=folder)
    run("./a.out", cwd=folder, LD_LIBRARY_PATH=prefix / "lib")


@pytest.mark.parametrize("code", pages_with("cpp"))
def test_cpp(code, prefix, tmp_path):
    compile_and_run(code, "g++ -std=c++20 -x c++", "hopvec", prefix, tmp_path)


@pytest.mark.parametrize("code", pages_with("c"))
def test_c(code, prefix, tmp_path):
    compile_and_run(code, "gcc -std=c99 -pedantic -Werror -x c", "hopvec_c", prefix, tmp_path)


@pytest.mark.parametrize("code", pages_with("python"))
def test_python(code, tmp_path):
    write_inputs(tmp_path)
    run(sys.executable, "-c", code, cwd=tmp_path)


def command_blocks():
    """Those that only run the command. Some take long, or need a GPU or a public data set."""
    for page in PAGES:
        for number, block in enumerate(
            re.findall(r"^```sh\n(hopvec .*?)^```", page.read_text(), re.M | re.S)
        ):
            lines = block.replace("\\\n", "").replace("[", "").replace("]", "").splitlines()
            left_out = re.compile(r"--edges \d{8}|cuda|gin\.safetensors|^hopvec check|^(?!hopvec )")
            kept = [line for line in lines if not left_out.search(line)]
            if kept:
                yield pytest.param("\n".join(kept), id=f"{page.name}-{number}")


@pytest.fixture(scope="module")
def readers_folder(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    write_inputs(folder)
    script = """
        for name in edges today grown; do tr , '\\t' <edges.csv >$name.tsv; done
        tr , '\\t' <labels.csv >labels.tsv
        awk '{ print $2 "\\t" $1 }' labels.tsv >sets.tsv
        cp edges.csv new.csv
        awk 'NR > 1 && NR % 7' edges.tsv >train.tsv
        awk 'NR % 7 == 0' edges.tsv >test.tsv
        awk '{ print $1 "\\tlikes\\t" $2 }' train.tsv >triples.tsv
        for name in x.npy new_x.npy graph.emb yesterday.npz; do
          hopvec embed --input edges.csv --num-walks 1 --output $name
        done
    """
    run("/bin/sh", "-ec", script, cwd=folder, PATH=f"{prefix}/bin:/usr/bin:/bin")
    return folder


@pytest.mark.parametrize("block", list(command_blocks()))
def test_commands(block, prefix, readers_folder, tmp_path):
    shutil.copytree(readers_folder, tmp_path, dirs_exist_ok=True)
    run("/bin/sh", "-ec", block, cwd=tmp_path, PATH=prefix / "bin")


def accuracies(tmp_path, *scripts):
    """They share a process, since importing PyG takes longer than most of them."""
    for number, script in enumerate(scripts):
        (tmp_path / f"{number}.py").write_text(script)
    paths = [str(tmp_path / f"{number}.py") for number in range(len(scripts))]
    code = f"import runpy\nfor path in {paths}: runpy.run_path(path, run_name='__main__')"
    return [float(line.split()[-1]) for line in run(sys.executable, "-c", code, 1000).splitlines()]


def example(name):
    return (ROOT / f"examples/{name}.py").read_text()


def test_the_pyg_examples_learn_alike_with_either_import(tmp_path):
    ours = [example(name) for name in ("switch_from_pyg", "gat", "gin", "sampled_sage")]
    theirs = [
        code.replace("from hopvec.torch import", "from torch_geometric.nn import") for code in ours
    ]
    # PyG's own loader and Node2Vec need pyg-lib.
    theirs[-1] = theirs[-1].replace(
        "import NeighborLoader, SAGEConv",
        "import SAGEConv\nfrom hopvec.torch import NeighborLoader",
    )
    assert not set(ours) & set(theirs)
    found = accuracies(tmp_path, *ours, *theirs, example("node2vec"))
    assert len(found) == 10
    assert found[:4] == pytest.approx(found[4:8], abs=0.02)
    assert min(found[0], *found[2:5], *found[6:]) > 0.95
    assert found[1] > 0.85


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\((?!https?:)([^) ]+)\)", prose(page)):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


@pytest.fixture(scope="module")
def files():
    folders = [ROOT / name for name in FOLDERS.split()]
    return folders + [path for folder in folders for path in folder.rglob("*")]


def missing_paths(text, files):
    """A word is a path if it starts in one of our folders, or ends as a folder or a source does.

    It may leave out its leading folders, as `tuning.hpp` does.
    """
    for word in re.findall(r"[\w./*-]*[\w/*]", re.sub(r"\]\([^)]*\)|https?:\S+", " ", text)):
        first, slash, _ = word.partition("/")
        ours = slash and first in [*FOLDERS.split(), "hopvec"]
        is_path = ours or re.search("[a-z]/$", word) or SOURCE.search(word)
        if is_path and word not in NOT_OURS and not any(path.match(word) for path in files):
            yield word


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    assert list(broken_links(page)) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_named_paths_exist(page, files):
    assert list(missing_paths(page.read_text(), files)) == []


def test_pages_that_comments_name_exist(files):
    for source in filter(lambda path: SOURCE.search(path.name), files):
        for page in re.findall(r"\bdocs/[\w/-]+\.md", source.read_text()):
            assert (ROOT / page).exists(), source


def test_broken_links_and_paths_are_found(tmp_path, files):
    page = tmp_path / "page.md"
    page.write_text("# `A` title\n```sh\n# code\n```\n[a](#a-title) [b](page.md#code) [c](gone.md)")
    assert list(broken_links(page)) == ["page.md#code", "gone.md"]
    present = "`scripts/test`, kernels/backend.hpp. `hopvec/ops` `backend.hpp` simt/ pairs/s"
    absent = ["scripts/gone", "host/backend.hpp", "hopvec/gone", "gone.cuh", "gone/"]
    assert list(missing_paths(f"{present} {' '.join(absent)}.", files)) == absent
