"""What the rules ask, and what makes Snakemake fit this workflow."""
