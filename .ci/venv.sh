# Sourced by steps that need Python: installs requirements.txt under target/ and puts it on PATH.
venv=$PWD/target/ci-venv
# Two steps may want it at once.
exec {lock}<.ci/venv.sh && flock "$lock"
if ! cmp -s .ci/requirements.txt "$venv/requirements.txt"; then
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r .ci/requirements.txt
    cp .ci/requirements.txt "$venv/requirements.txt"
fi
exec {lock}<&-
export PATH=$venv/bin:$PATH
