# ./reproduce funmt_paper parallel_attention_paper --configfile configs/rehearsal.yaml
#
# Both run matrices with tiny models on generated stand-ins: every job, table and figure, with no
# GPU and no download. Its scores say nothing about either paper.
run: [funmt_paper, parallel_attention_paper]

papers:
  funmt: {seeds: [1, 2]}
  parallel_attention: {seeds: [1, 2]}

datasets:
  rehearsal_iwslt14:
    languages: [de, en]
    generated: {train: 2000, valid: 40, test: 100, seed: 1}
    segmentation: bpe
    lowercase: true
    metrics: [tokenized_bleu, bleu]
  rehearsal_aspec:
    languages: [zh, ja]
    generated: {train: 2000, valid: 40, test: 100, seed: 2}
    segmentation: separate_bpe
    vocabulary: separate
  rehearsal_nist:
    languages: [zh, en]
    generated: {train: 2000, valid: 40, test: {mt03: 100, mt04: 120}, seed: 3}
    segmentation: bpe
    metrics: [uncased_bleu]
  rehearsal_wmt14:
    languages: [en, de]
    generated: {train: 2000, valid: 40, test: {newstest2014: 100}, seed: 4}
    segmentation: bpe
    metrics: [tokenized_bleu, compound_bleu, bleu]
  rehearsal_wmt14_en_fr: # the grammar has no French
    extends: rehearsal_wmt14
    generated: {train: 2000, valid: 40, test: {newstest2014: 100}, seed: 5}
  rehearsal_wmt17:
    languages: [en, de]
    generated: {train: 2000, valid: 40, test: {newstest2017: 100}, seed: 6}
    segmentation: bpe
  rehearsal_iwslt16:
    languages: [en, de]
    generated: {train: 500, valid: 40, test: {tst2014: 100}, seed: 7}
    segmentation: word
    vocabulary: separate
    metrics: [bleu, sentence_char_bleu]
  rehearsal_iwslt16_en_fr:
    extends: rehearsal_iwslt16
    generated: {train: 500, valid: 40, test: {tst2014: 100}, seed: 8}
  rehearsal_wmt14_short:
    languages: [en, de]
    generated: {train: 500, valid: 40, test: {newstest2014: 100}, seed: 9}
    segmentation: bpe
    metrics: [bleu, sentence_char_bleu]
  rehearsal_wmt16:
    languages: [en, de]
    generated: {train: 2000, valid: 40, test: {newstest2014: 100}, seed: 10}
    segmentation: bpe
    metrics: [bleu, uncased_bleu]

recipes:
  rehearsal:
    gpu: false
    width: 32
    ffn_width: 64
    heads: 4
    encoder_layers: 2
    decoder_layers: 2
    normalize_before: true
    dropout: 0
    lr: 0.012
    warmup_updates: 30
    clip_norm: 1.0
    tokens_per_update: 512
    max_updates: 150
    save_every: 25
    beam: 1
    max_output_extra: 5
  rehearsal_aspec: {extends: rehearsal, share_embeddings: decoder}
  rehearsal_base: {extends: rehearsal, selections: [overall, best, averaged]}
  rehearsal_big: {extends: rehearsal_base, decoder_layers: 6} # so that k can be 3, 4 or 5
  rehearsal_parallel:
    extends: rehearsal
    heads: 8
    encoder_layers: 6
    share_embeddings: none
    max_updates: null
    max_epochs: 6
    save_every: null
    selections: [last]
  rehearsal_iwslt16: {extends: rehearsal_parallel, selections: [last, best]}
  rehearsal_converged: {extends: rehearsal_parallel, max_epochs: 12, selections: [overall]}
  rehearsal_wmt16: {extends: rehearsal_parallel, max_epochs: null, max_updates: 100}

studies:
  funmt_iwslt14:
    <<: &brief {tables: [scores], figures: []} # for the study's own report. The papers have theirs.
    extends: funmt_iwslt14
    datasets: [rehearsal_iwslt14]
    recipe: rehearsal
  funmt_aspec: {<<: *brief, extends: funmt_aspec, datasets: [rehearsal_aspec], recipe: rehearsal_aspec}
  funmt_nist_base: {<<: *brief, extends: funmt_nist_base, datasets: [rehearsal_nist], recipe: rehearsal_base}
  funmt_nist_big: {extends: funmt_nist_big, recipe: rehearsal_big}
  funmt_wmt14_en_de: {<<: *brief, extends: funmt_wmt14_en_de, datasets: [rehearsal_wmt14], recipe: rehearsal}
  funmt_wmt14_base: {extends: funmt_wmt14_base, recipe: rehearsal}
  funmt_wmt14_en_fr:
    {<<: *brief, extends: funmt_wmt14_en_fr, datasets: [rehearsal_wmt14_en_fr], recipe: rehearsal, seeds: [1]}
  funmt_wmt17: {<<: *brief, extends: funmt_wmt17, datasets: [rehearsal_wmt17], recipe: rehearsal, seeds: [1]}

  parallel_iwslt16_en_de:
    {<<: *brief, extends: parallel_iwslt16_en_de, datasets: [rehearsal_iwslt16], recipe: rehearsal_iwslt16}
  parallel_iwslt16_en_fr:
    {extends: parallel_iwslt16_en_fr, datasets: [rehearsal_iwslt16_en_fr], seeds: [1]}
  parallel_wmt14:
    {<<: *brief, extends: parallel_wmt14, datasets: [rehearsal_wmt14_short], recipe: rehearsal_parallel, seeds: [1]}
  parallel_wmt16:
    {<<: *brief, extends: parallel_wmt16, datasets: [rehearsal_wmt16], recipe: rehearsal_wmt16, seeds: [1]}
  parallel_converged: {extends: parallel_converged, recipe: rehearsal_converged}
