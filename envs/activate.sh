# `source envs/activate.sh`, in bash or zsh: puts this project's snakemake and conda on the PATH.
nmt_repro_driver=$(root=$(CDPATH= cd "$(dirname "${BASH_SOURCE[0]:-$0}")/.." && pwd) bash -ec \
    'source "$root/envs/setup.sh"; echo "$driver"') &&
    export PATH=$nmt_repro_driver/bin:$PATH PYTHONNOUSERSITE=1 PYTHONUTF8=1
unset nmt_repro_driver
