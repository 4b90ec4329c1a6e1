# Sourced by steps that need a tool from Debian or a Rust target.

# need FILE PACKAGE...: installs the Debian packages unless the command or path exists.
need() {
    if command -v "$1" >/dev/null || [[ -e $1 ]]; then return; fi
    need_package_lists
    as_root apt-get install -qq --yes --no-install-recommends "${@:2}"
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo -n "$@"; fi
}

# Updates apt's lists, unless a step did so within the hour.
need_package_lists() {
    [[ $(find target/apt-updated -mmin -60 2>/dev/null) ]] && return
    as_root apt-get update -qq
    mkdir -p target && touch target/apt-updated
}

need_target() {
    [[ -d $(rustc --print target-libdir --target "$1") ]] || rustup target add "$1"
}
