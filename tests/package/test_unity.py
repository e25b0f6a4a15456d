"""scripts/quickstart compiles the files of a folder together."""

from concurrent.futures import ThreadPoolExecutor

from programs import BUILD, ROOT, run

APART = {"bindings", "cli"}


def test_no_two_files_of_a_folder_share_a_private_name(tmp_path):
    cache = (BUILD / "CMakeCache.txt").read_text()
    blas = cache.partition("HOPVEC_OPENBLAS_INCLUDE:PATH=")[2].splitlines()[0]
    flags = f"-std=c++20 -fopenmp -fsyntax-only -DHOPVEC_WITH_CUDA=0 -I. -Iinclude -I{blas}"

    def check(folder):
        joined = tmp_path / f"{folder.name}.cpp"
        joined.write_text("".join(f'#include "{file}"\n' for file in sorted(folder.rglob("*.cpp"))))
        run("c++", *flags.split(), joined, cwd=ROOT)

    folders = [
        path for path in (ROOT / "host").iterdir() if path.is_dir() and path.name not in APART
    ]
    with ThreadPoolExecutor(2) as pool:
        assert len(list(pool.map(check, folders))) > 10
