# shellcheck shell=bash
# What the scripts share. They source this file, which moves to the project's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# The system's Python is the one that sees the distribution's Pillow and NumPy.
export PYTHON=/usr/bin/python3 PYTHONDONTWRITEBYTECODE=1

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
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

LIBRARY_PACKAGES=(libsqlite3-dev libjpeg-dev libpng-dev libsvm-dev libexif-dev liblcms2-dev libexpat1-dev
    libxxhash-dev libutf8proc-dev libjansson-dev libcsv-dev libwebp-dev libheif-dev libraw-dev libmicrohttpd-dev)

need_build_packages() {
    need_packages gcc g++ libc6-dev make cmake pkg-config "${LIBRARY_PACKAGES[@]}"
}

need_test_packages() {
    need_build_packages
    need_packages libcmocka-dev sqlite3 libsvm-tools libjpeg-turbo-progs python3 python3-pil \
        python3-numpy ffmpeg parallel
}

# The linters of the browser page, and its test driver.
need_node_packages() {
    command -v npm >/dev/null || need_packages nodejs npm
    [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --silent --no-audit --no-fund
}

# build FOLDER TARGET [CMAKE OPTION...]
build() {
    cmake -S . -B "$1" --log-level=WARNING "${@:3}" >/dev/null
    cmake --build "$1" --target "$2" --parallel "$(nproc)" >&2
}
