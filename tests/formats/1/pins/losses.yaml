# Each kind of model, for a few updates. losses.json has what they logged.
run: [pre_norm, post_norm]
datasets:
  few: {languages: [de, en], generated: {train: 30, valid: 2, test: 2}, bpe_merges: 50, max_length: 99}
recipes:
  post_norm: &post_norm
    width: 8
    ffn_width: 12
    heads: 2
    encoder_layers: 2
    decoder_layers: 2
    dropout: 0.1
    lr: 0.05
    warmup_updates: 2
    tokens_per_update: 256
    max_tokens: 128
    max_updates: 4
    save_every: 4
  pre_norm:
    <<: *post_norm
    normalize_before: true
    share_embeddings: decoder
    schedule: linear
    clip_norm: 0.5
    weight_decay: 0.1
    attention_dropout: 0 # torch draws these masks, and its builds differ in how
    activation_dropout: 0.2
systems:
  funmt_late: {reverse_decoder: true, agreement_start_fraction: 0.75, lambda_r: 0.3, lambda_a: 2}
  funmt_separate: {reverse_decoder: true, reverse_positions: right, reverse_embeddings: separate}
  funmt_parallel: {reverse_decoder: true, reverse_embeddings: share_all, encoder: aapa, branches: 2}
  apa_mean: {encoder: apa, branches: 2, branch_depth: 2, merge: mean}
  acpa_ffn: {encoder: acpa, branches: 2, reducer: ffn}
studies:
  post_norm:
    datasets: [few]
    recipe: post_norm
    systems:
      - transformer
      - funmt
      - funmt_kl
      - funmt_dropnet
      - funmt_detached
      - funmt_separate
      - aapa2
      - acpa5
      - apa_mean
      - future_cost
      - future_cost_1
      - future_kd
      - right_to_left
      - async_bidirectional
      - sync_bidirectional
  pre_norm:
    datasets: [few]
    recipe: pre_norm
    systems: [transformer, funmt_late, funmt_parallel, acpa_ffn]
