"""Runs the code in the manual. A page's blocks in one language are one program, in order."""

import re
import sys

import pytest
from programs import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def pages_with(language):
    blocks = {
        page.name: re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)
        for page in PAGES
    }
    return [pytest.param("".join(code), id=name) for name, code in blocks.items() if code]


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
    (tmp_path / "edges.tsv").write_text("".join(f"{n}\t{(n + 1) % 50}\n" for n in range(50)))
    run(sys.executable, "-c", code, cwd=tmp_path)


def test_the_pyg_example_learns_with_either_import():
    script = (ROOT / "examples/switch_from_pyg.py").read_text()
    original = script.replace("from hopvec.torch import", "from torch_geometric.nn import")
    assert original != script
    for code in (script, original):
        assert float(run(sys.executable, "-c", code, 1000).split()[-1]) > 0.95


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    for link in re.findall(r"\]\((?!https?:)([^)# ]+)[)#]", page.read_text()):
        assert (page.parent / link).exists(), link
