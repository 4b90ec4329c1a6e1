# Sourced by steps that need a tool from Debian or a Rust target.

# need FILE PACKAGE...: installs the Debian packages unless the command or path exists.
need() {
    if command -v "$1" >/dev/null || [[ -e $1 ]]; then return; fi
    local root=()
    ((EUID == 0)) || root=(sudo -n)
    "${root[@]}" apt-get update -qq
    "${root[@]}" apt-get install -qq --yes --no-install-recommends "${@:2}"
}

need_target() {
    [[ -d $(rustc --print target-libdir --target "$1") ]] || rustup target add "$1"
}
