# shellcheck shell=bash
# What the scripts share. They source this file, which moves to the project's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# The system's Python is the one that sees the distribution's Pillow and NumPy.
export PYTHON=/usr/bin/python3 PYTHONDONTWRITEBYTECODE=1

# How many compilers or tests run at once.
JOBS=${JOBS:-$(nproc)}

# Installs those of the Debian packages that are missing.
need_packages() {
    local package missing=() as_root=()
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not a Debian system, so install the equivalents of these yourself: $*" >&2
        return
    fi
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    # Scripts that run side by side take turns, since apt would fail.
    {
        flock 3
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
    } 3<scripts/common.sh
}

# From Debian 13 and Ubuntu 24.04, each of libheif's codecs is a package, which libheif's own names.
need_heif_plugins() {
    local plugin offered wanted=()
    offered=$(dpkg-query -W -f '${Depends} ${Recommends} ${Suggests} ' libheif1 2>/dev/null) || return 0
    for plugin in "${@/#/libheif-plugin-}"; do
        [[ $offered != *"$plugin"* ]] || wanted+=("$plugin")
    done
    need_packages "${wanted[@]}"
}

LIBRARY_PACKAGES=(libsqlite3-dev libjpeg-dev libpng-dev libsvm-dev libexif-dev liblcms2-dev libexpat1-dev
    libxxhash-dev libutf8proc-dev libjansson-dev libcsv-dev libwebp-dev libheif-dev libraw-dev libmicrohttpd-dev)

need_build_packages() {
    need_packages gcc g++ libc6-dev make ninja-build cmake pkg-config "${LIBRARY_PACKAGES[@]}"
    need_heif_plugins libde265 dav1d
}

need_test_packages() {
    need_build_packages
    need_packages libcmocka-dev sqlite3 libsvm-tools libjpeg-turbo-progs python3 python3-pil \
        python3-numpy ffmpeg parallel trash-cli mosquitto mosquitto-clients
    need_heif_plugins x265 aomenc
}

# The linters of the browser page, and its test driver.
need_node_packages() {
    command -v npm >/dev/null || need_packages nodejs npm
    [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --silent --no-audit --no-fund
}

# build FOLDER TARGET [CMAKE OPTION...]: with Ninja and ccache, where they are installed.
build() (
    ! command -v ninja >/dev/null || export CMAKE_GENERATOR=Ninja
    mkdir -p "$1"
    exec 3<"$1"
    flock 3
    cmake -S . -B "$1" --log-level=WARNING -DCMAKE_C_COMPILER_LAUNCHER="$(command -v ccache)" "${@:3}" >/dev/null
    cmake --build "$1" --target "$2" --parallel "$JOBS" >&2
)

# run_tests FOLDER [CTEST OPTION...]
run_tests() (
    cd "$1"
    ctest --output-on-failure --no-tests=error --parallel "$JOBS" "${@:2}"
)

# refuse_skips FOLDER: fails if a test of the last run there was skipped, unless for the age of a library.
refuse_skips() {
    local skips
    skips=$(grep -a " \.\.\. skipped " "$1/Testing/Temporary/LastTest.log") || (($? == 1))
    [[ -n $skips ]] || return 0
    echo "$skips"
    if grep -qvE "skipped .*lib[a-z-]+ [0-9]" <<<"$skips"; then
        echo "Tests were skipped, though all that they need should be installed." >&2
        return 1
    fi
}
