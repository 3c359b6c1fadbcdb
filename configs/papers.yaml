# The run matrices of both papers, at their own settings. docs/papers.md has our readings.
# A study that extends another follows it to any dataset or recipe that you give that one.

papers:
  funmt: {seeds: [1, 2, 3], also: [iwslt14_sample, iwslt14_sample_controls, multi30k]}
  parallel_attention: {seeds: [1, 2, 3], also: [iwslt14_sample, iwslt14_sample_controls, multi30k]}

recipes:
  # FUNMT's Table 9. tokens_per_update is its GPUs x T x F, and max_tokens is T.
  funmt_nist_base: # fairseq's transformer_wmt_en_de
    adam_eps: 1.0e-6
    lr: 7.0e-4
    max_tokens: 6144
    tokens_per_update: 49152
    max_epochs: 30
    beam: 4
    length_penalty: 0.6
    max_output_ratio: 0 # fairseq's own limit on the length of a translation
    max_output_extra: 200
    selections: [overall, best, averaged]
  funmt_nist_big: # transformer_vaswani_wmt_en_de_big
    extends: funmt_nist_base
    width: 1024
    ffn_width: 4096
    heads: 16
    dropout: 0.3
    lr: 5.0e-4
    max_tokens: 4096
    tokens_per_update: 98304
  funmt_iwslt14: # transformer_iwslt_de_en, with the dropout and decay of fairseq's recipe for it
    extends: funmt_nist_base
    ffn_width: 1024
    heads: 4
    dropout: 0.3
    weight_decay: 1.0e-4
    lr: 5.0e-4
    max_tokens: 15000
    tokens_per_update: 60000
    max_epochs: 150
    beam: 5
    selections: [overall]
  funmt_aspec: {extends: funmt_iwslt14, share_embeddings: decoder}
  funmt_wmt14_base:
    extends: funmt_nist_base
    tokens_per_update: 98304
    max_epochs: null
    max_updates: 80000
    selections: [overall]
  funmt_wmt14_big:
    extends: funmt_nist_big
    max_tokens: 6144
    max_epochs: null
    max_updates: 200000
    selections: [overall]
  funmt_wmt14_en_fr: # transformer_vaswani_wmt_en_fr_big
    extends: funmt_wmt14_big
    dropout: 0.1
    max_tokens: 6827
    tokens_per_update: 163848
    max_updates: 150000
  funmt_wmt17: # several hundred epochs, as printed
    extends: funmt_wmt14_base
    lr: 1.0e-3
    max_tokens: 12288
    tokens_per_update: 393216
    max_updates: 150000
    beam: 12
    length_penalty: 0.4

  # Parallel Attention states ten epochs, Adam and greedy search. The rest is our reading.
  parallel_wmt14:
    normalize_before: true
    share_embeddings: none
    attention_dropout: 0.1
    activation_dropout: 0.1
    adam_eps: 1.0e-9
    lr: 9.9e-4
    warmup_updates: 2000
    max_tokens: 3000
    tokens_per_update: 12000
    max_epochs: 10
    beam: 1
    selections: [last]
  parallel_iwslt16: # `best` scores every epoch, for Figure 4
    extends: parallel_wmt14
    selections: [last, best]
  # With patience, the best epoch is among the last ten, from which the selection chooses.
  parallel_converged: {extends: parallel_wmt14, max_epochs: 50, patience: 5, selections: [overall]}
  parallel_wmt16: {extends: parallel_wmt14, max_epochs: null, max_updates: 250000}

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

studies:
  calibration:
    description: >-
      fairseq's standard IWSLT14 recipe, to check an installation. Its public result on the test
      set is 35.02 tokenised BLEU.
    datasets: [iwslt14_de_en_separate]
    recipe: fairseq_iwslt14
    systems: [transformer]

  funmt_iwslt14: {datasets: [iwslt14_de_en], recipe: funmt_iwslt14, systems: [transformer, funmt]}
  funmt_aspec: {datasets: [aspec_zh_ja], recipe: funmt_aspec, systems: [transformer, funmt]}
  funmt_nist_base: {datasets: [nist_zh_en], recipe: funmt_nist_base, systems: [transformer, funmt]}
  funmt_nist_big: {extends: funmt_nist_base, recipe: funmt_nist_big}
  funmt_wmt14_en_de:
    datasets: [wmt14_en_de]
    recipe: funmt_wmt14_big
    systems: [transformer, funmt, async_bidirectional, future_kd, sync_bidirectional, future_cost]
  funmt_wmt14_en_fr: {datasets: [wmt14_en_fr], recipe: funmt_wmt14_en_fr, systems: [transformer, funmt]}
  funmt_wmt17: {datasets: [wmt17_en_de], recipe: funmt_wmt17, systems: [transformer, funmt]}
  # Table 9 has its settings and no table has its result, so `funmt_paper` does not run it.
  funmt_wmt14_base: {extends: funmt_wmt14_en_de, recipe: funmt_wmt14_base, systems: [transformer, funmt]}
  funmt_nist_ablations: {extends: funmt_nist_big, systems: [funmt, funmt_dropnet, funmt_kl]}
  funmt_nist_layers: {extends: funmt_nist_big, systems: [funmt, funmt_k4, funmt_k5]}
  funmt_nist_lambda:
    extends: funmt_nist_big
    systems: [transformer]
    sweep: {system: funmt, setting: lambda_r, values: [0.1, 0.3, 0.5, 0.7, 0.9]}
  funmt_iwslt14_controls:
    extends: funmt_iwslt14
    systems: &controls [transformer, funmt, funmt_reverse_only, funmt_detached]
  funmt_nist_controls: {extends: funmt_nist_big, systems: *controls}

  parallel_iwslt16_en_de:
    datasets: [iwslt16_en_de]
    recipe: parallel_iwslt16
    systems: [transformer, aapa5, aapa4, aapa3, aapa2, acpa5]
  parallel_iwslt16_en_fr: {extends: parallel_iwslt16_en_de, datasets: [iwslt16_en_fr]}
  parallel_wmt14:
    datasets: [wmt14_en_de_short]
    recipe: parallel_wmt14
    systems: [transformer_large, aapa7_large, transformer, aapa5, aapa4, aapa3, aapa2, acpa5]
    baseline: transformer
  parallel_wmt16:
    datasets: [wmt16_en_de]
    recipe: parallel_wmt16
    systems: [transformer_large, aapa3, aapa2]
  parallel_curves: {extends: parallel_iwslt16_en_de, systems: [transformer, aapa5]}
  parallel_controls: {extends: parallel_iwslt16_en_de, systems: [transformer, apa6, stack3, aapa2]}
  parallel_converged: {extends: parallel_curves, recipe: parallel_converged}
