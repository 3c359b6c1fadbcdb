# Sourced by ./reproduce, ./run-tests and activate.sh, with $root set to the project's folder.
# Builds the driver environment if it is missing, and puts it first on the PATH.

export NMT_REPRO_ENVS=${NMT_REPRO_ENVS:-$HOME/.cache/nmt-repro}

# environment NAME FILE...: the folder of an environment, named after the files that define it.
environment() {
    echo "$NMT_REPRO_ENVS/$1-$(cat "${@:2}" | cksum | cut -d' ' -f1)"
}

# ensure FOLDER BUILDER: run `BUILDER FOLDER`, unless an earlier call did so to its end.
ensure() {
    [ -e "$1/.complete" ] && return
    mkdir -p "$NMT_REPRO_ENVS"
    (
        if command -v flock >/dev/null; then flock 9; fi
        [ -e "$1/.complete" ] && exit
        echo "Setting up $1 (once per machine, a few minutes)" >&2
        rm -rf "$1"
        "$2" "$1" >"$1.log" 2>&1 || {
            tail -n 20 "$1.log" >&2
            echo "The set-up failed. Its whole log is $1.log" >&2
            exit 1
        }
        touch "$1/.complete"
    ) 9>"$1.lock"
}

# pip_install FOLDER FILE: install the packages of FILE in that environment.
pip_install() {
    "$1/bin/python" -I "$root/envs/with_pip_settings.py" "$1/bin/python" -I -m pip install -r "$2"
}

build_driver() {
    local tool
    tool=$(type -P mamba micromamba conda | head -n 1)
    if [ -z "$tool" ]; then
        echo "nmt-repro needs conda, mamba or micromamba on the PATH. Miniforge has the first two."
        return 1
    fi
    "$tool" create -qy -p "$1" --override-channels -c conda-forge \
        $(grep -v '^#' "$root/envs/driver-conda.txt") &&
        pip_install "$1" "$root/envs/driver.txt"
}

# The user's options for Python are meant for another one, and packages from their own site folder
# or PYTHONPATH would shadow the pinned ones. All text is UTF-8, whatever the locale says.
for variable in "${!PYTHON@}"; do
    [[ $variable =~ DONTWRITEBYTECODE|PYCACHEPREFIX|UNBUFFERED|FAULTHANDLER ]] || unset "$variable"
done
export PYTHONUTF8=1 PYTHONNOUSERSITE=1 PYTHONPATH=$root/workflow_scripts
driver=$(environment driver "$root"/envs/driver{,-conda}.txt)
ensure "$driver" build_driver

export PATH=$driver/bin:$PATH
