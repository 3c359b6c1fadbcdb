# conda.sh PYTHON ARGUMENT...: what `conda` is to Snakemake. jobs/environment.py sets that up.
#
# conda takes about a second to start. Snakemake asks it three questions in every call, whose
# answers never change here, and starts it once more for each job. This script spares those starts.
set -eu
python=$1
shift

case $* in
"info --json")
    # Snakemake puts the prefix into a shell command unquoted, and sources bin/activate below it.
    printf '%s\n' '{"platform": "linux-64", "conda_prefix": "\"$NMT_REPRO_PROJECT/envs/conda\""}'
    ;;
--version) sed -n 's/^conda=\([0-9.]*\).*/conda \1/p' "$NMT_REPRO_PROJECT/envs/driver-conda.txt" ;;
"config --get channel_priority --json") echo '{"get": {"channel_priority": "strict"}}' ;;
*)
    export CONDA_CHANNEL_PRIORITY=strict
    exec "$python" -I "$NMT_REPRO_PROJECT/envs/with_pip_settings.py" conda "$@"
    ;;
esac
