# shellcheck shell=bash
# Helpers for `dev`, the scripts in .dev/commands and the checks in .ci/checks.
# Sourcing this file turns on strict mode and moves to the top of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Tools and peers live outside the checkout, so that every clone shares them.
ONCE_CACHE=${ONCE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/once}
export ONCE_CACHE

BUILD_PACKAGES=(
  g++ cmake make ninja-build pkg-config libabsl-dev libssl-dev libxxhash-dev libasio-dev
  libluajit-5.1-dev libcpp-httplib-dev libhiredis-dev libcli11-dev
)
TEST_PACKAGES=(libgtest-dev openssl redis-tools)
# shellcheck disable=SC2034
CLANG_PACKAGES=(clang-19 libclang-rt-19-dev llvm-19)
# For the sanitizers and the fuzzers. These builds also enforce clang's -Wthread-safety.
# shellcheck disable=SC2034
CLANG_OPTIONS=(
  -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=None -DBUILD_TESTING=ON -DONCE_WERROR=ON
  -DONCE_ASSERTIONS=ON
)

say() { echo "dev: $*" >&2; }

die() {
  say "$@"
  exit 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    command -v sudo >/dev/null || die "there is no sudo, so run this as root: $*"
    sudo "$@"
  fi
}

# Sets $scratch to a new folder, which is removed on exit.
make_scratch() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
}

# need_packages PACKAGE...: installs the Debian packages that are missing, saying which.
# Without apt it names them and goes on, since their equivalents may well be installed.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    say "this needs your system's equivalents of these Debian packages: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]}"
  local apt=(as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  { "${apt[@]}" update && "${apt[@]}" install -y --no-install-recommends "${missing[@]}"; } >&2 ||
    die "could not install ${missing[*]}"
}

# unpack_package PACKAGE: puts the files of a Debian package in $ONCE_CACHE/PACKAGE, on first use.
# It is for packages that would start a daemon if they were installed.
unpack_package() (
  [[ -e $ONCE_CACHE/$1/.complete ]] && exit
  say "fetching Debian's $1 package"
  mkdir -p "$ONCE_CACHE"
  make_scratch
  as_root apt-get -qq update
  (cd "$scratch" && apt-get -qq download "$1")
  dpkg --extract "$scratch"/*.deb "$ONCE_CACHE/$1"
  touch "$ONCE_CACHE/$1/.complete"
)

# unpack_arm64_packages PACKAGE...: prints a folder that holds the files of these Debian packages
# for AArch64, and of what they depend on. apt gets a state of its own, so nothing is installed.
unpack_arm64_packages() (
  root=$ONCE_CACHE/arm64/$(sha256sum <<<"$*" | cut -c1-16)
  if [[ ! -e $root/.complete ]]; then
    say "fetching Debian's arm64 packages of $*"
    make_scratch
    mkdir -p "$root" "$scratch"/{lists,archives}/partial
    touch "$scratch/status"
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::Cache="$scratch"
      -o Dir::Cache::Archives=archives -o Dir::State="$scratch"
      -o Dir::State::Status="$scratch/status" -o APT::Sandbox::User="$(id -un)")
    { "${apt[@]}" update && "${apt[@]}" install -y --download-only --no-install-recommends "$@"; } >&2 ||
      die "could not fetch $*"
    for package in "$scratch"/archives/*.deb; do
      dpkg --extract "$package" "$root" || exit
    done
    touch "$root/.complete"
  fi
  echo "$root"
)

# conda_prefix PACKAGE: prints the folder that holds a conda-forge package, installing the version
# that .dev/conda.txt gives unless it is there: "$(conda_prefix redis-server)/bin".
conda_prefix() {
  local prefix=$ONCE_CACHE/conda/$1 pin
  pin=$(grep "^$1=" .dev/conda.txt) || die "give $1 a version in .dev/conda.txt"
  mkdir -p "$ONCE_CACHE/conda"
  (
    flock 9
    [[ -e $prefix/.complete ]] && compgen -G "$prefix/conda-meta/${pin/=/-}[.-]*" >/dev/null && exit
    command -v micromamba >/dev/null || die "install micromamba, to get $pin from conda-forge"
    say "installing $pin from conda-forge"
    rm -rf "$prefix"
    micromamba create -yq -p "$prefix" --override-channels -c conda-forge "$pin" >&2 &&
      touch "$prefix/.complete"
  ) 9>"$prefix.lock" || return
  echo "$prefix"
}

# use_python [REQUIREMENTS...]: puts first on PATH a virtual environment with the pinned tools of
# .dev/requirements.txt and of any further requirements files. It also lets scripts import the
# modules that the tests and the benchmarks share.
# shellcheck disable=SC2120
use_python() {
  local files=(.dev/requirements.txt "$@") venv
  venv=$ONCE_CACHE/venv/$(cat "${files[@]}" | sha256sum | cut -c1-16)
  mkdir -p "$ONCE_CACHE/venv"
  (
    flock 9
    [[ -e $venv/.complete ]] && exit
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3 python3-venv
    say "installing the Python packages of ${files[*]}"
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install -q --disable-pip-version-check "${files[@]/#/-r}" >&2
    touch "$venv/.complete"
  ) 9>"$venv.lock"
  PATH=$venv/bin:$PATH
  export PYTHONPATH=$PWD/tests/support:$PWD/bench/common
}

# google_java_format ARGUMENT...: runs that formatter, which it fetches on first use.
google_java_format() {
  local version=1.28.0
  local jar=$ONCE_CACHE/java/google-java-format-$version-all-deps.jar
  need_java
  [[ -e $jar ]] || mvn -B -q dependency:copy -DoutputDirectory="${jar%/*}" \
    -Dartifact="com.google.googlejavaformat:google-java-format:$version:jar:all-deps" >&2
  java -jar "$jar" "$@"
}

need_java() {
  command -v mvn >/dev/null || need_packages maven
  command -v javac >/dev/null || need_packages default-jdk-headless
}

# configure FOLDER [CMAKE_OPTION...]: prepares a release build, unless the options say otherwise.
# The commands that share the folder `build` choose its targets and leave the compiler's flags as
# they are, so that none of them compiles again what another has built.
configure() {
  local generator=()
  [[ -e $1/CMakeCache.txt ]] || generator=(-G Ninja)
  cmake -S . -B "$1" "${generator[@]}" --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
    -DONCE_PRECOMPILE=ON "${@:2}" >&2
}

# configure_with_benchmarks FOLDER [CMAKE_OPTION...]: installs the libraries that once is compared
# with, and prepares a build that has the benchmarks.
configure_with_benchmarks() {
  local boost
  need_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" libbenchmark-dev libtbb-dev \
    libcuckoo-dev librocksdb-dev libsqlite3-dev
  boost=$(conda_prefix libboost-headers)
  configure "$1" -DONCE_BENCHMARKS=ON -DBOOST_INCLUDE_DIR="$boost/include" "${@:2}"
}

# compile FOLDER [TARGET...]
compile() {
  local targets=("${@:2}")
  cmake --build "$1" --parallel "$(nproc)" --target "${targets[@]:-all}" >&2
}

# build_server: builds build/bin/once-server, without needing the packages of the tests.
build_server() {
  need_packages "${BUILD_PACKAGES[@]}"
  [[ -e build/cmake_install.cmake ]] || configure build -DBUILD_TESTING=OFF
  compile build once-server
}

# static_abseil COMPILER: prints a folder with the installed release of Abseil as archives that a
# shared library can link, which Debian's own are not. It builds them from Debian's source on first
# use. apt gets a state of its own, so the system's list of sources stays as it is.
static_abseil() (
  version=$(dpkg-query -W -f '${source:Version}' libabsl-dev)
  root=$ONCE_CACHE/abseil/$version-$("$1" -dumpmachine)
  mkdir -p "$root"
  exec 9>"$root.lock"
  flock 9
  if [[ ! -e $root/.complete ]]; then
    need_packages dpkg-dev
    say "building Debian's source of Abseil $version with $1"
    make_scratch
    cd "$scratch"
    mkdir -p sources lists/partial
    for list in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
      [[ ! -f $list ]] ||
        sed -E 's/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$list" >"sources/${list##*/}"
    done
    apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$scratch/sources"
      -o Dir::Cache="$scratch" -o Dir::State::Lists="$scratch/lists"
      -o APT::Sandbox::User="$(id -un)")
    # A third party's repository may have no sources, which does not matter.
    "${apt[@]}" update &>log || true
    {
      "${apt[@]}" source --only-source "abseil=$version" &&
        cmake -S abseil-*/ -B build -G Ninja -DCMAKE_CXX_COMPILER="$1" -DCMAKE_CXX_STANDARD=17 \
          -DCMAKE_CXX_FLAGS="-O2 -DNDEBUG -fPIC" -DCMAKE_ARCHIVE_OUTPUT_DIRECTORY="$root" &&
        cmake --build build --target hash statusor time
    } &>>log || die "could not build it; is libabsl-dev up to date? $(tail -20 log)"
    touch "$root/.complete"
  fi
  echo "$root"
)

# configure_for_aarch64 FOLDER ROOT [CMAKE_OPTION...]: prepares a cross build against the packages
# that unpack_arm64_packages put in ROOT.
configure_for_aarch64() {
  export PKG_CONFIG_SYSROOT_DIR=$2
  export PKG_CONFIG_LIBDIR=$2/usr/lib/aarch64-linux-gnu/pkgconfig:$2/usr/share/pkgconfig
  configure "$1" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_FIND_ROOT_PATH="$2" \
    -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY,PACKAGE}=ONLY \
    -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER "${@:3}"
}

# build_native_for_java: builds once-java's native library into build/java, where Maven finds it.
build_native_for_java() {
  local abseil=""
  need_packages "${BUILD_PACKAGES[@]}"
  need_java
  if command -v apt-get >/dev/null; then
    abseil=$(static_abseil g++)
  else
    say "without apt, the jar will need this system's Abseil, OpenSSL and hiredis"
  fi
  [[ -e build/cmake_install.cmake ]] || configure build -DBUILD_TESTING=OFF
  cmake -S . -B build --log-level=WARNING -DONCE_JAVA=ON -DONCE_JAVA_ABSEIL="$abseil" >&2
  compile build once_jni
}

# build_and_test FOLDER [CMAKE_OPTION...]: builds everything and runs the quick tests on it.
build_and_test() {
  need_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
  use_python
  configure "$@" -DBUILD_TESTING=ON
  compile "$1"
  ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure --no-tests=error --timeout 600
  ONCE_BUILD=$PWD/$1 pytest -q tests/server
}

# fuzz FOLDER SECONDS [TARGET...]: runs each fuzz target of a libFuzzer build for that long, from
# its stored corpus. An input that fails is saved in FOLDER/fuzz.
fuzz() {
  local name names=("${@:3}")
  ((${#names[@]})) || mapfile -t names < <(basename -s _fuzzer.cc tests/fuzz/*_fuzzer.cc)
  for name in "${names[@]}"; do
    mkdir -p "$1/fuzz/$name"
    say "fuzzing $name for $2 s"
    "$1/bin/${name}_fuzzer" -max_total_time="$2" -timeout=60 -verbosity=0 -print_funcs=0 \
      -print_final_stats=1 -artifact_prefix="$1/fuzz/$name-" \
      "$1/fuzz/$name" "tests/fuzz/corpus/$name"
  done
}

# sources PATTERN...: the project's files that match, one a line, new ones included.
sources() { git ls-files --cached --others --exclude-standard -- "$@"; }
