# --configfile configs/release-0.1.yaml keeps the trainings that release 0.1.0 gave these recipes.
# They had no dropout on attention and activations, and parallel_converged never stopped early.
recipes:
  parallel_wmt14: {extends: parallel_wmt14, attention_dropout: 0, activation_dropout: 0}
  parallel_converged: {extends: parallel_converged, patience: null}
