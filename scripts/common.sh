# shellcheck shell=bash
# Set-up that the other scripts source. Its own messages go to stderr.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# install_packages NAME...: installs those of the Debian packages that are missing. Scripts that run
# side by side take turns, as apt fails if it is busy.
install_packages() {
  local package missing=() as_root=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so these packages are assumed to be installed: $*" >&2
    return
  fi
  flock 9
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "run as root: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null 9<&-
} 9<"$root/scripts/packages.txt"

# install_listed FILE: the same for a file with one package a line.
install_listed() {
  local packages
  mapfile -t packages <"$1"
  install_packages "${packages[@]}"
}

# unpack_package NAME: prints a folder with the files of a Debian package, which is not installed.
unpack_package() {
  local folder=$build/packages/$1
  if [[ ! -d $folder/usr ]]; then
    mkdir -p "$folder"
    (cd "$folder" && apt-get download -qq "$1" && dpkg-deb -x ./*.deb .) >&2 || return
  fi
  echo "$folder"
}

# configure [OPTION...]: installs the build's dependencies and sets up build/, with ccache if it is
# there.
# HOPVEC_WERROR=ON in the environment turns warnings into errors.
configure() {
  install_listed "$root/scripts/packages.txt"
  [[ ! -L $build/bin/hopvec ]] || rm "$build/bin/hopvec" # scripts/quickstart's would look up to date.
  configure_only "$@"
}

# configure_only [OPTION...]: the same, but it installs nothing.
configure_only() {
  local options=("$@")
  [[ -f $build/CMakeCache.txt ]] || options+=(-G Ninja)
  [[ -z ${HOPVEC_WERROR:-} ]] || options+=("-DHOPVEC_WERROR=$HOPVEC_WERROR")
  ! command -v ccache >/dev/null || export CMAKE_{CXX,CUDA}_COMPILER_LAUNCHER=ccache
  cmake -S "$root" -B "$build" --log-level=WARNING "${options[@]}" >&2
}

# build_targets [TARGET...]: builds them, or everything.
build_targets() {
  cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" ${1:+--target} "$@" >&2
}

has_cuda() {
  grep -q '"file": ".*/kernels/cuda/' "$build/compile_commands.json"
}

# build_programs TARGET...: builds them, and the CUDA back end that they load, if there is one.
build_programs() {
  if has_cuda; then build_targets "$@" hopvec_cuda; else build_targets "$@"; fi
}

# python_version PYTHON: prints one such as 3.12.
python_version() {
  "$1" -c 'import sysconfig; print(sysconfig.get_python_version())'
}

# python_environment NAME [PYTHON]: prints the bin folder of a virtual environment that holds
# scripts/requirements/NAME.txt, and makes it first if that file has changed.
python_environment() {
  local requirements=$root/scripts/requirements/$1.txt python=${2:-python3}
  local folder=$build/python/$1${2:+-$(python_version "$2")}
  if [[ ! -x $folder/bin/python ]] || ! cmp -s "$requirements" "$folder/requirements.txt"; then
    "$python" -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
    "$python" -m venv --clear "$folder" >&2 || die "could not create $folder"
    "$folder/bin/pip" install --quiet --disable-pip-version-check --no-compile \
      -r "$requirements" >&2 ||
      die "could not install $requirements"
    cp "$requirements" "$folder/requirements.txt"
  fi
  echo "$folder/bin"
}

# configure_with_python FOLDER: the same as configure, with the Python module for the environment
# whose bin folder that is.
configure_with_python() {
  "$1/python" -c 'import os, sysconfig as s; os.stat(s.get_path("include") + "/Python.h")' \
    2>/dev/null || install_packages python3-dev
  # CMake would keep the headers of another version that it found before.
  configure -U '_Python_*' -DHOPVEC_PYTHON_MODULE=ON "-DPython_EXECUTABLE=$1/python"
}

# stage_python_package: lays the package out as a wheel does, and puts it on PYTHONPATH.
stage_python_package() {
  build_targets hopvec_python_package
  rm -rf "$build/python/package"
  local component
  for component in hopvec python; do
    cmake --install "$build" --component "$component" --prefix "$build/python/package/hopvec" >/dev/null
  done
  export PYTHONPATH=$build/python/package
}

# show_python_help SCRIPT ARGUMENT...: answers --help without building or installing anything.
show_python_help() {
  [[ " ${*:2} " != *" --help "* && " ${*:2} " != *" -h "* ]] || exec python3 "$root/$1" --help
}
