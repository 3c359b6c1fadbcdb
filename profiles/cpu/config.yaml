# --profile profiles/cpu: everything on this machine's cores, even if it has a GPU.
cores: all
default-resources:
  gpus_per_node: 0
