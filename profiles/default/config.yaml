# Snakemake reads this profile on every call, also beside --profile.
__use_yte__: true
__definitions__: [import os]

software-deployment-method: conda
# Environments are shared by all working folders.
conda-prefix: ?os.environ.get("NMT_REPRO_ENVS", os.path.expanduser("~/.cache/nmt-repro"))
rerun-incomplete: true
keep-going: true
scheduler: greedy
