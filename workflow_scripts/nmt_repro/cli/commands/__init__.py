"""`init`, `translate` and `export`: the commands that are no Snakemake targets."""
