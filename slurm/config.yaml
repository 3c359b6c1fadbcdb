# snakemake --profile slurm. docs/clusters.md explains each setting.

# Your cluster. This block is all that most users change.
default-resources:
  # slurm_account: my_project
  # slurm_partition: cpu # for jobs without a GPU
  # gpu_partition: gpu
  # gpu_type: a100
  # qos: normal
  # constraint: infiniband
  runtime: 24h # the longest job that you may submit. Minutes, or with a unit; never 24:00:00
  # Where GPU jobs have other rules: gpu_account, gpu_qos, gpu_constraint, gpu_runtime
  gpus_per_node: 1 # for one training
  nodes_per_training: 1
  # gpu_memory_mb: 80000 # with this, trainings share a GPU as far as they fit

executor: slurm
jobs: 50 # where Slurm takes fewer, the others wait
local-cores: 2 # downloads, scores and figures run beside the driver
retries: 3 # a training is retried without end for as long as it saves checkpoints
latency-wait: 30
slurm-requeue: true
slurm-init-seconds-before-status-checks: 5
