# shellcheck shell=bash
# What the scripts share: installing what is missing, and building into build/.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${CUDASIFT_BUILD:-$root/build}
venv=$root/build/venv
export CCACHE_DIR=${CCACHE_DIR:-$root/build/ccache} CCACHE_DEPEND=1 CCACHE_BASEDIR=$build
unset PYTHONDONTWRITEBYTECODE # pip compiles no module, so that only those in use are compiled, and once

say() { printf '== %s\n' "$*" >&2; }

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of the Debian packages that are missing. On other systems it names them.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    say "This needs what Debian calls: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "Installing ${missing[*]}"
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::Retries=3 -o DPkg::Lock::Timeout=300)
  [[ -n ${lists_updated:-} ]] || as_root "${apt[@]}" update || say "Some package lists could not be updated"
  lists_updated=yes
  as_root "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

need_library_packages() {
  need_packages g++ cmake ninja-build
}

# For sift_match, the examples and the benchmark.
need_program_packages() {
  need_library_packages
  need_packages libcli11-dev nlohmann-json3-dev libopencv-{core,imgcodecs,imgproc}-dev
}

need_tool_packages() {
  need_program_packages
  need_packages pkg-config libsqlite3-dev libxxhash-dev libutf8proc-dev libexpat1-dev libjpeg-dev zlib1g-dev \
    libtiff-dev libopenimageio-dev libavformat-dev libswscale-dev
}

# Of the image libraries, the wheel links only libjpeg.
need_wheel_packages() {
  need_packages g++ cmake ninja-build libcli11-dev nlohmann-json3-dev libsqlite3-dev libxxhash-dev libutf8proc-dev \
    libexpat1-dev libjpeg-dev zlib1g-dev python3-venv python3-dev
}

need_test_packages() {
  need_tool_packages
  need_packages catch2 ccache git file dpkg-dev strace libimage-exiftool-perl libtiff-tools
}

# From version 22 on clang-tidy passes over the system's headers, and takes a third of the time.
need_lint_packages() {
  need_packages clang-format shellcheck
  need_packages clang-tidy-22 || need_packages clang-tidy
}

# Installs into build/venv, with pip's arguments.
need_python_packages() {
  if [[ ! -x $venv/bin/pip ]]; then
    need_packages python3-venv python3-dev
    python3 -m venv "$venv"
  fi
  "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile "$@"
}

need_all_packages() {
  need_test_packages
  need_lint_packages
  need_packages colmap locales
  need_python_packages --requirement "$root/tests/requirements.txt"
}

nvcc_path() {
  echo "${CUDACXX:-$(command -v nvcc || echo "${CUDA_PATH:-/usr/local/cuda}/bin/nvcc")}"
}

has_nvcc() {
  [[ -n ${CUDACXX:-} || -x $(nvcc_path) ]]
}

# Takes the compiler from NVIDIA's packages on PyPI, into build/cuda.
fetch_nvcc() {
  local toolkit=$root/build/cuda/nvidia/cu13
  if [[ ! -e $toolkit/lib/libcudart.so ]]; then
    say "nvcc was not found: taking it from NVIDIA's PyPI packages into $root/build/cuda"
    need_python_packages --upgrade --target "$root/build/cuda" \
      'cuda-toolkit[nvcc,crt,nvvm,cudart,cccl,nvtx]==13.0.*'
    ln -sfn lib "$toolkit/lib64" # the layout that nvcc and CMake expect
    ln -sf libcudart.so.13 "$toolkit/lib/libcudart.so"
  fi
  export CUDACXX=$toolkit/bin/nvcc
}

# The compute capabilities of this machine's GPUs from Turing on, such as 86, one a line.
usable_gpus() {
  { nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null || true; } | tr -d . |
    awk '/^[0-9]+$/ && $1 >= 75' | sort -nu
}

# Their architectures for CMake, with any arguments. One that nvcc does not know gets an older one's PTX.
own_architectures() {
  local gpu known found=("$@")
  for gpu in $(usable_gpus); do
    known=$("$(nvcc_path)" --list-gpu-code | sed 's/^sm_//' | sort -n |
      awk -v gpu="$gpu" '$1 <= gpu' | tail -n 1)
    if [[ $known == "$gpu" ]]; then found+=("$known-real"); else found+=("$known-virtual"); fi
  done
  printf '%s\n' "${found[@]}" | sort -uV | paste -sd ';'
}

if ! has_nvcc && [[ -n ${CUDASIFT_FETCH_NVCC:-} || -n $(usable_gpus) ]]; then
  fetch_nvcc
fi

# Configures the folder $1 with CMake's further arguments.
configure() {
  local folder=$1 generator=()
  shift
  [[ -f $folder/CMakeCache.txt ]] || generator=(-G Ninja)
  cmake -S "$root" -B "$folder" "${generator[@]}" "$@"
}

# Runs a command that installs packages. The library needs none of them, so it is compiled meanwhile. If that
# fails, so does the build that follows.
while_the_library_compiles() {
  ninja -C "$build" cudasift >&2 &
  compiling=$!
  trap 'kill "$compiling"' EXIT
  "$@"
  wait "$compiling" || true
  trap - EXIT
}

# Configures build/ with every part. Beside this machine's GPUs, a new one gets code for Turing, which is the
# portable path of each kernel, and for Hopper, which has the newer instructions. Objects go through a cache,
# where the wheel's build finds them again. Arguments go to CMake.
configure_for_tests() {
  local cache=()
  if command -v ccache >/dev/null; then cache=(-DCMAKE_{CXX,CUDA}_COMPILER_LAUNCHER=ccache); fi
  CUDAARCHS=${CUDAARCHS:-$(own_architectures 75-real 75-virtual 90-real)} \
    configure "$build" -DCUDASIFT_{CUDA,CPU_DISPATCH}=ON -DCUDASIFT_BUILD_{PROGRAMS,TOOLS,TESTS}=ON \
    "${cache[@]}" "$@"
}
