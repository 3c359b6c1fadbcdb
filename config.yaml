# The science, and nothing about the machine. docs/config.md lists every key.
#
# Rather than edit this file, lay your own over it: ./reproduce --configfile mine.yaml
# An entry of yours replaces a built-in one of the same name, whole. `extends` inherits.
# The built-in datasets, their files, and the papers are in configs/.

run: [demo] # the studies that are built when no target is named
mirrors: [] # folders to search, by checksum, before anything is downloaded

systems:
  transformer: {label: Transformer}

  # FUNMT as we read the paper (docs/methods.md): lambda_r 0.5, k half the decoder's depth, and
  # MSE agreement from a seventh of the budget on.
  funmt: {label: FUNMT, reverse_decoder: true}
  funmt_kl: {label: FUNMT with KL, extends: funmt, agreement: kl}
  funmt_dropnet: {label: FUNMT with DropNet, extends: funmt, dropnet_rate: 1.0}
  funmt_k4: {label: FUNMT with k = 4, extends: funmt, k: 4}
  funmt_k5: {label: FUNMT with k = 5, extends: funmt, k: 5}
  # Controls that the paper lacks: a second decoder without agreement, agreement that cannot pull
  # the reverse decoder towards the forward one, and a second decoder that sees no future.
  funmt_reverse_only: {label: FUNMT without agreement, extends: funmt, lambda_a: 0}
  funmt_detached: {label: Detached FUNMT, extends: funmt, agreement_gradient: forward_only}
  funmt_forward_twin: {label: Forward twin, extends: funmt, second_decoder: forward, reverse_positions: left}

  # Parallel Attention. AAPA and ACPA have one more layer after their branches, so aapaN has the
  # parameters of a stack of N + 1 layers.
  apa6: {label: APA-6, encoder: apa, branches: 6}
  aapa2: {label: AAPA-2, encoder: aapa, branches: 2}
  aapa3: {label: AAPA-3, encoder: aapa, branches: 3}
  aapa4: {label: AAPA-4, encoder: aapa, branches: 4}
  aapa5: {label: AAPA-5, encoder: aapa, branches: 5}
  aapa7: {label: AAPA-7, encoder: aapa, branches: 7}
  acpa5: {label: ACPA-5, encoder: acpa, branches: 5}
  # The paper's "Large" is deeper and no wider. stack3 is the control for aapa2.
  transformer_large: {label: Large Transformer, extends: transformer, encoder_layers: 8, decoder_layers: 8}
  aapa7_large: {label: Large AAPA-7, extends: aapa7, decoder_layers: 8}
  stack3: {label: Stack of 3, extends: transformer, encoder_layers: 3}
  stack2: {label: Stack of 2, extends: transformer, encoder_layers: 2} # as deep as any AAPA, and without branches

  funmt_aapa5: {label: FUNMT with AAPA-5, extends: funmt, encoder: aapa, branches: 5} # neither paper tried both at once

  # The rivals of FUNMT's Table 3 (docs/rivals.md). Each is one module of the plugin.
  future_cost: {label: Future cost, module: future_cost, options: {weight: 0.7, gate: true}} # Model II
  future_cost_1: {label: Future cost without gate, module: future_cost, options: {weight: 0.7, gate: false}}
  future_kd:
    label: Future distillation
    module: future_kd
    options: {weight: 1.0}
    note: an approximation, from the abstract of its paper alone.
  right_to_left: {label: Right to left, module: right_to_left}
  async_bidirectional: {label: Asynchronous bidirectional, module: async_bidirectional, drafts: [right_to_left]}
  sync_bidirectional:
    label: Synchronous bidirectional
    module: sync_bidirectional
    options: {weight: 0.1, other_dropout: 0.3}
    drafts: [transformer, right_to_left]

recipes:
  # Minutes on one core, for real BLEU on a corpus of Multi30k's size. With three encoder layers
  # the baseline has as many parameters as aapa2.
  cpu:
    gpu: false # under every profile
    width: 128
    ffn_width: 256
    heads: 4
    encoder_layers: 3
    decoder_layers: 2
    normalize_before: true # post-norm learns more slowly on so short a budget
    dropout: 0.1
    lr: 4.0e-3
    schedule: linear
    warmup_updates: 300
    clip_norm: 1.0
    tokens_per_update: 1024
    max_updates: 3200
    save_every: 100 # selection wants ten checkpoints, and this budget is only six epochs
    selections: [overall, last, best, averaged] # the first is printed and drawn

  # A quarter of that, for models that translate well enough to time their decoding.
  cpu_short: {extends: cpu, warmup_updates: 150, max_updates: 800, save_every: 25, selections: [last]}

  # Post-norm, as in FUNMT's paper, and with a decoder whose k = 2 is a middle layer. It was chosen
  # for the Transformer alone, on validation data (docs/measurements.md).
  cpu_ted:
    gpu: false
    width: 128
    ffn_width: 256
    heads: 4
    encoder_layers: 3
    decoder_layers: 4
    dropout: 0
    lr: 2.0e-3
    schedule: linear
    warmup_updates: 500
    clip_norm: 1.0
    tokens_per_update: 1024
    max_updates: 8000
    save_every: 800
    selections: [last]

  # The same for English to Japanese, where the two sides have few tokens in common.
  cpu_kftt: {extends: cpu_ted, share_embeddings: decoder}

  # Parallel Attention's recipe as we read it, at the width of cpu_ted: six encoder layers, pre-norm,
  # dropout, its warm-up, the peak rate that its formula gives for this width, and greedy search.
  # Nothing was tuned. The short budget has about as many updates as the paper's training, and the
  # long one about as many epochs. The long training goes on from the short one.
  cpu_ted_parallel_short:
    extends: cpu_ted
    encoder_layers: 6
    normalize_before: true
    dropout: 0.1
    schedule: inverse_sqrt
    warmup_updates: 2000
    max_updates: 4000
    save_every: 1000
    beam: 1
  cpu_ted_parallel_long: {extends: cpu_ted_parallel_short, max_updates: 12000}

  # Transformer-Tiny of Wu et al. (2021), which converges on Multi30k in minutes on a GPU.
  tiny:
    width: 128
    ffn_width: 256
    heads: 4
    encoder_layers: 4
    decoder_layers: 4
    dropout: 0.3
    lr: 5.0e-3
    warmup_updates: 2000
    tokens_per_update: 8192
    max_updates: 6000
    save_every: 100
    precision: fp16
    selections: [averaged]

  # That model for the TED talks, until ten validations in a row bring no new best.
  gpu_ted: {extends: tiny, max_updates: 12000, save_every: 200, patience: 10, selections: [last_five]}

  # Transformer-Tiny as they train it: two batches to an update, and a checkpoint after each epoch.
  calibration_multi30k:
    width: 128
    ffn_width: 256
    heads: 4
    encoder_layers: 4
    decoder_layers: 4
    dropout: 0.3
    lr: 5.0e-3
    warmup_updates: 2000
    tokens_per_update: 8192
    max_tokens: 4096
    max_updates: 8000
    patience: 10
    selections: [last_ten]

  # fairseq's own recipe for IWSLT14.
  fairseq_iwslt14:
    ffn_width: 1024
    heads: 4
    share_embeddings: decoder
    dropout: 0.3
    weight_decay: 1.0e-4
    max_epochs: 50
    max_output_ratio: 0
    max_output_extra: 200
    selections: [last_five]

  # Just enough to learn the generated grammar.
  demo:
    extends: cpu
    gpu: false
    width: 64
    ffn_width: 128
    dropout: 0
    lr: 6.0e-3
    warmup_updates: 60
    tokens_per_update: 512
    max_updates: 400
    save_every: 20
    beam: 2
    selections: [overall, last]

  # A few seconds, to try a set-up or a new corpus. Its scores mean nothing.
  smoke:
    extends: demo
    width: 32
    ffn_width: 64
    warmup_updates: 5
    max_updates: 20
    save_every: 10
    beam: 1
    selections: [last]

studies:
  demo:
    description: Every stage and every analysis, in a few minutes and with no download.
    datasets: [demo]
    recipe: demo
    systems: [transformer, funmt, aapa2]
    baseline: transformer
    seeds: [1, 2]
    sweep: {system: funmt, setting: lambda_r, values: [0.2, 0.5, 0.8], seeds: [1]}

  multi30k:
    description: Small models on a small corpus, on the CPU. These are not the papers' settings.
    datasets: [multi30k]
    recipe: cpu
    systems: [transformer, funmt, funmt_reverse_only, funmt_detached, aapa2]
    baseline: transformer
    seeds: [1, 2, 3]
    sweep: {system: funmt, setting: lambda_r, values: [0.1, 0.3, 0.5, 0.7, 0.9], seeds: [1]}

  multi30k_variants:
    extends: multi30k
    systems: [transformer, funmt, funmt_kl, funmt_dropnet]
    seeds: [1]
    sweep: null

  multi30k_rivals:
    extends: multi30k_variants
    systems: [transformer, funmt, future_cost, future_kd, async_bidirectional, sync_bidirectional]

  # The seeds of these two are fixed: none is added or dropped for what it shows.
  iwslt14_sample:
    description: A smaller model on 29% of IWSLT14. It decides no verdict.
    datasets: [iwslt14_sample]
    recipe: cpu_ted
    systems: [transformer, funmt]
    seeds: [1, 2, 3, 4, 5]
    sweep: {system: funmt, setting: lambda_r, values: [0.1, 0.3, 0.5, 0.7], seeds: [1]}

  iwslt14_sample_controls:
    description: >-
      A smaller model on 29% of IWSLT14. It decides no verdict. stack3 is the Transformer of the
      study iwslt14_sample, and shares its trainings.
    datasets: [iwslt14_sample]
    recipe: cpu_ted
    systems: [stack3, funmt, funmt_reverse_only, aapa2]
    seeds: [1, 2, 3]

  # The plans of the studies below were fixed before their first run. Each names its primary
  # comparison, which is in the dataset's first metric on the test set.

  # Primary: funmt against transformer.
  ted_equal_compute:
    description: >-
      FUNMT against a Transformer with as many training FLOPs, in a smaller model on 29% of IWSLT14.
      It decides no verdict.
    datasets: [iwslt14_sample]
    recipe: cpu_ted
    systems: [transformer, funmt]
    seeds: [1, 2, 3, 4, 5]
    equal: compute
    tune: {dropout: [0, 0.1]}
    probe_layer: 2

  # Primary: funmt against funmt_forward_twin. Secondary: the same pair in the probe's bits on the
  # tokens after j, given token j. The Transformer and FUNMT are the trainings of the study above.
  ted_future:
    extends: ted_equal_compute
    description: >-
      FUNMT against a twin whose second decoder sees no future, in a smaller model on 29% of IWSLT14.
      It decides no verdict.
    systems: [transformer, funmt, funmt_forward_twin]
    baseline: funmt_forward_twin

  # Primary: stack2 against aapa5, at the long budget. If the stack of two is no worse, and the stack
  # of six catches up between the budgets, then AAPA gains by its low depth and not by its branches.
  ted_branches_long:
    description: >-
      Five branches against a stack of six and a stack of two, in a smaller model on 29% of IWSLT14.
      It decides no verdict.
    datasets: [iwslt14_sample_en_de]
    recipe: cpu_ted_parallel_long
    systems: [transformer, aapa5, stack2]
    baseline: aapa5
    seeds: [1, 2, 3]
  ted_branches_short: {extends: ted_branches_long, recipe: cpu_ted_parallel_short}

  # Primary: funmt against transformer, at equal updates as in the paper. If a verb-final language
  # needs more of the future, the effect should be larger than that of the study iwslt14_sample.
  kyoto_verb_final:
    description: >-
      FUNMT into a language that ends its clauses with the verb, in a smaller model on 14% of KFTT.
      It decides no verdict.
    datasets: [kftt_sample]
    recipe: cpu_kftt
    systems: [transformer, funmt]
    seeds: [1, 2, 3]

  # Primary: funmt against transformer. Secondary: funmt against funmt_forward_twin.
  ted_gpu:
    description: A smaller model on 29% of IWSLT14, with dropout and to convergence. It decides no verdict.
    datasets: [iwslt14_sample]
    recipe: gpu_ted
    systems: [transformer, funmt, funmt_forward_twin]
    seeds: [1, 2, 3, 4, 5]
    probe_layer: 2

  multi30k_gpu:
    description: >-
      Small post-norm models, trained to convergence on a GPU. These are not the papers' settings.
    datasets: [multi30k_en_de_lower]
    recipe: tiny
    systems: [transformer, funmt, funmt_reverse_only, aapa3]
    seeds: [1, 2, 3]

  calibration:
    description: >-
      fairseq's standard IWSLT14 recipe, to check an installation. Its public result on the test
      set is 35.02 tokenised BLEU.
    datasets: [iwslt14_de_en_separate]
    recipe: fairseq_iwslt14
    systems: [transformer]

  calibration_multi30k:
    description: >-
      Transformer-Tiny with the recipe of Wu et al. (2021), to check an installation. Their
      published result on test2016 is 41.02 tokenised BLEU.
    datasets: [multi30k_en_de_lower]
    recipe: calibration_multi30k
    systems: [transformer]

  benchmark_models:
    description: The corpus of `./reproduce benchmark`, and the two models that it decodes with.
    datasets: [multi30k]
    recipe: cpu_short
    systems: [transformer, funmt]
