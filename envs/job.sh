# This comes before the shell command of every rule.
set -euo pipefail
export PYTHONPATH=$NMT_REPRO_PROJECT/workflow_scripts
# A script of the user's own may import its neighbours. sitecustomize.py sets this again for ours.
unset PYTHONSAFEPATH
unset -f conda

# Linux limits the length of a program's arguments, and those of a large study would pass the limit.
# A shell function has no such limit, so it hands long ones to the stage on its standard input.
python() {
    local words="$*" position=0 word
    if ((${#words} > 16000)); then
        for word; do
            position=$((position + 1))
            if [ "$word" = nmt_repro.jobs.call ]; then
                command python "${@:1:position+1}" - < <(printf '%s\0' "${@:position+2}")
                return
            fi
        done
    fi
    command python "$@"
}
