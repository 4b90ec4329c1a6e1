# Sourced by steps that need a tool from Debian or a Rust target.

# A step may have left the checkout by the time that it needs a tool.
checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")

# need FILE PACKAGE...: installs the Debian packages unless the command or path exists.
need() {
    if command -v "$1" >/dev/null || [[ -e $1 ]]; then return; fi
    need_package_lists
    as_root apt-get install -qq --yes --no-install-recommends "${@:2}"
}

# Points VECTORS at the outside test vectors, which must exist. Returns false only for VECTORS=none.
uses_vectors() {
    if [[ ${VECTORS:-} == none ]]; then
        echo "skipped the outside vectors, as VECTORS=none asks"
        return 1
    fi
    VECTORS=$(realpath -m "${VECTORS:-../shared/vectors}")
    export VECTORS
    [[ -d $VECTORS ]] && return
    echo "no vectors at $VECTORS: name their folder in VECTORS, or set it to none" >&2
    exit 1
}

# Two steps may want apt or rustup at once.
alone() {
    flock "$checkout/.ci/tools.sh" "$@"
}

as_root() {
    if ((EUID == 0)); then alone "$@"; else alone sudo -n "$@"; fi
}

# Updates apt's lists, unless a step did so within the hour.
need_package_lists() {
    [[ $(find "$checkout/target/apt-updated" -mmin -60 2>/dev/null) ]] && return
    as_root apt-get update -qq
    mkdir -p "$checkout/target" && touch "$checkout/target/apt-updated"
}

need_target() {
    [[ -d $(rustc --print target-libdir --target "$1") ]] || alone rustup target add "$1"
}

# Cargo builds the crates again for each set of features, and that set depends on the packages chosen.
# So the steps all use the one build of the whole workspace with its tests.
built=${CARGO_TARGET_DIR:-target}

build_workspace() {
    cargo build --quiet --locked --workspace --lib --bins --tests
}

# tests_of PACKAGE ARGUMENT...: `cargo test` of one package in that build, under $RUNNER if that is set.
tests_of() {
    PACKAGE=$1 cargo test --quiet --locked --workspace \
        --config "target.'cfg(all())'.runner='$PWD/.ci/run-if-chosen'" "${@:2}"
}

roundonce() {
    ${RUNNER:-} "$built/debug/roundonce" "$@"
}
