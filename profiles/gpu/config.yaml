# --profile profiles/gpu: a workstation. Jobs run side by side, each on cards of its own.
# CUDA_VISIBLE_DEVICES limits which cards are used.
cores: all
default-resources:
  gpus_per_node: 1 # for one training
