# Builds roundonce-core and the programs in this folder for other targets. CI steps source it.
source .ci/tools.sh
programs=crates/roundonce-core/tests/programs
out=$built/programs
host=$(rustc --print host-tuple)
mkdir -p "$out"

# program NAME TARGET [RUSTC FLAG]...: builds $out/NAME, optimised, with no Cargo features.
program() {
    local rustc=(rustc --edition 2024 -O --target "$2" -D warnings ${CODEGEN:-})
    local library=$out/libroundonce_core.rlib
    need_target "$2"
    "${rustc[@]}" --crate-type rlib --crate-name roundonce_core crates/roundonce-core/src/lib.rs -o "$library"
    rustc+=(-L "$out" --extern roundonce_core="$library")
    if grep -q '^mod exercise;' "$programs/$1.rs"; then
        # It is slow to build, so a step's second program for the same target reuses it.
        [[ ${math_target:-} == "$2" ]] ||
            "${rustc[@]}" --crate-type rlib --crate-name roundonce_math crates/roundonce-math/src/lib.rs --out-dir "$out"
        math_target=$2
        rustc+=(--extern roundonce_math)
    fi
    "${rustc[@]}" "${@:3}" "$programs/$1.rs" -o "$out/$1"
}

# The exhaustive sweeps of the soft float and of text have no code particular to a target, and take
# minutes under emulation.
skips=(--skip exhaustively_in_ --skip exhaustively_up_to --skip printing_is_shortest --skip beside_every_midpoint)

# emulated TARGET RUNNER...: the other tests of roundonce-core, or of $PACKAGES.
emulated() {
    need_target "$1"
    cargo test --quiet --locked $(printf -- '-p %s ' ${PACKAGES:-roundonce-core}) --test it --target "$1" \
        --config "target.$1.runner='${*:2}'" -- "${skips[@]}"
}
