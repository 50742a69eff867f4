# shellcheck shell=bash
# What the scripts share: installing what is missing, and building into build/.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
venv=$build/venv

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
  as_root "${apt[@]}" update || say "Some package lists could not be updated"
  as_root "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

need_program_packages() {
  need_packages g++ cmake ninja-build pkg-config libcli11-dev nlohmann-json3-dev libsqlite3-dev libxxhash-dev libexif-dev libtiff-dev \
    libjpeg-dev libopenimageio-dev libopencv-core-dev libopencv-imgcodecs-dev libopencv-imgproc-dev libopencv-videoio-dev
}

# The wheel links no image library.
need_wheel_packages() {
  need_packages g++ cmake ninja-build libcli11-dev nlohmann-json3-dev libsqlite3-dev libxxhash-dev python3-venv python3-dev
}

need_test_packages() {
  need_program_packages
  need_packages catch2 git file dpkg-dev
}

# Installs into build/venv, with pip's arguments.
need_python_packages() {
  if [[ ! -x $venv/bin/pip ]]; then
    need_packages python3-venv python3-dev
    python3 -m venv "$venv"
  fi
  "$venv/bin/pip" install --quiet --disable-pip-version-check "$@"
}

has_nvcc() {
  [[ -n ${CUDACXX:-} || -x ${CUDA_PATH:-/usr/local/cuda}/bin/nvcc ]] || command -v nvcc >/dev/null
}

# Takes the compiler from NVIDIA's packages on PyPI, into build/cuda.
fetch_nvcc() {
  local toolkit=$build/cuda/nvidia/cu13
  if [[ ! -e $toolkit/lib/libcudart.so ]]; then
    say "nvcc was not found: taking it from NVIDIA's PyPI packages into $build/cuda"
    need_python_packages --upgrade --target "$build/cuda" 'cuda-toolkit[nvcc,crt,nvvm,cudart,cccl,nvtx]==13.0.*'
    ln -sfn lib "$toolkit/lib64" # the layout that nvcc and CMake expect
    ln -sf libcudart.so.13 "$toolkit/lib/libcudart.so"
  fi
  export CUDACXX=$toolkit/bin/nvcc
}

# The architectures of this machine's GPUs, for CMake. Nothing if it has none, or one that nvcc does not know.
own_architectures() {
  local nvcc gpus gpu found=()
  nvcc=${CUDACXX:-$(command -v nvcc || echo "${CUDA_PATH:-/usr/local/cuda}/bin/nvcc")}
  gpus=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d . | sort -nu) || return 0
  for gpu in $gpus; do
    grep -qx "sm_$gpu" <<<"$("$nvcc" --list-gpu-code)" || return 0
    found+=("$gpu-real")
  done
  (IFS=';' && echo "${found[*]}")
}

if ! has_nvcc && { [[ -n ${CUDASIFT_FETCH_NVCC:-} ]] || nvidia-smi -L &>/dev/null; }; then
  fetch_nvcc
fi

# Configures the folder $1 with CMake's further arguments.
configure() {
  local folder=$1 generator=()
  shift
  [[ -f $folder/CMakeCache.txt ]] || generator=(-G Ninja)
  cmake -S "$root" -B "$folder" "${generator[@]}" "$@"
}
