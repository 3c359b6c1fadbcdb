"""The workflow behind the Snakefile: config, plan, and one package for each stage."""
