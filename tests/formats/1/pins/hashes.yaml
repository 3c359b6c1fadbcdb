# Each kind of corpus that a user may have. hashes.json has the names of their results.
# tests/test_stored_hashes.py writes the files. Nothing is downloaded.
datasets:
  plain:
    languages: [de, en]
    train: &train {source: train.de, target: train.en}
    valid: {source: valid.de, target: valid.en}
    test: {news: &news {source: news.de, target: news.en}}
  parts: {extends: plain, train: [*train, *news]}
  compressed: {extends: plain, train: {source: train.de.gz, target: train.en}}
  archived:
    extends: plain
    train: {source: {path: own.zip, member: train.de}, target: {path: own.zip, member: train.en}}
  found: {extends: plain, valid: {source: {find: "val*.de"}, target: {find: "val*.en"}}}
  references: {extends: plain, valid: {source: valid.de, target: [valid.en, news.en]}}
  tsv: {extends: plain, train: train.tsv}
  columns:
    extends: plain
    train: {tsv: table.csv, separator: ",", quoted: true, header: true, columns: [de, en]}
  sgml: {extends: plain, test: {news: {source: news.de.sgm, target: news.en.sgm}}}
  ted: {extends: plain, train: {source: talks.de, target: talks.en, format: ted}}
  ted_with_titles:
    extends: plain
    train: {source: talks.de, target: talks.en, format: ted_with_titles}
  entities_kept: {extends: plain, decode_entities: false}
  tokenized: {extends: plain, tokenizer: none}
  tokenizer_spelt_out: {extends: plain, tokenizer: [moses, moses]}
  chinese: {extends: plain, languages: [zh-CN, ja], segmentation: separate_bpe}
  words: {extends: plain, segmentation: word, bpe_merges: 5, min_count: 2}
  prepared_otherwise:
    extends: plain
    lowercase: true
    split_hyphens: true
    normalize_punctuation: true
    straighten_apostrophes: true
    bpe_merges: 100
    max_length: 50
    max_ratio: 2
    clean: words
  other_metrics: {extends: plain, metrics: [chrf, tokenized_bleu]}

  held_out: {languages: [de, en], train: *train}
  held_out_seeded: {extends: held_out, hold_out: {size: 5, seed: 3}}
  held_out_valid: {extends: held_out, test: {news: *news}}
  held_out_every: {extends: held_out_valid, hold_out: {every: 7}}
  held_out_cleaned: {extends: held_out_valid, hold_out: {every: 7, after_cleaning: true}}
  sampled: {extends: plain, sample: 50}
  without_overlap: {extends: plain, remove_overlap: true}

  generated: {languages: [de, en], generated: {train: 100, valid: 10, test: 10}}
  generated_sets: {languages: [zh, ja], generated: {train: 9, valid: 2, test: {b: 3, a: 4}, seed: 2}}

  url:
    extends: plain
    train: &url {source: "https://example.invalid/a.de", target: "https://example.invalid/a.en"}
  url_and_own: {extends: plain, train: [*url, *train]}
  url_beside_own: {extends: plain, valid: {source: "https://example.invalid/v.de", target: valid.en}}
  url_with_checksums:
    extends: plain
    train:
      source:
        url: https://example.invalid/a.tgz
        sha256: ABCDEF0123456789abcdef0123456789abcdef0123456789abcdef0123456789
        within: inner.tgz
        member: a.de
      target: {url: "https://example.invalid/a b.en?x=1", md5: fedcba9876543210fedcba9876543210, size: 9}
  url_table_held_out:
    languages: [de, en]
    train: {tsv: "https://example.invalid/a.tsv", columns: [2, 1], header: false}

recipes:
  every_key:
    width: 24
    ffn_width: 40
    heads: 3
    encoder_layers: 4
    decoder_layers: 5
    normalize_before: true
    share_embeddings: none
    dropout: 0.2
    attention_dropout: 0.3
    activation_dropout: 0.4
    label_smoothing: 0
    lr: 1.0e-3
    schedule: linear
    warmup_updates: 10
    adam_betas: [0.8, 0.9]
    adam_eps: 1.0e-6
    weight_decay: 0.01
    clip_norm: 1
    tokens_per_update: 900
    max_tokens: 300
    max_updates: 100
    save_every: 10
    precision: bf16
    beam: 3
    length_penalty: 0.5
    max_output_ratio: 2
    max_output_extra: 5
    selections: [last, best]
  defaults: {max_epochs: 10}

systems:
  every_funmt_key:
    reverse_decoder: true
    k: 1
    lambda_r: 0.3
    lambda_a: 2
    agreement: kl
    agreement_start_fraction: 0.5
    agreement_gradient: forward_only
    reverse_positions: right
    reverse_embeddings: separate
    dropnet_rate: 0.5
  no_agreement: {reverse_decoder: true, agreement: none}
  mean_of_branches: {encoder: apa, branches: 2, branch_depth: 2, merge: mean}
  reduced_branches: {encoder: acpa, reducer: ffn}
  own_module: {module: own, options: {whole: 2.0, part: 0.5, flag: true, text: a}}
  finished_elsewhere: {translations: {plain/news: valid.en}}

studies:
  own_entries: &own
    datasets: [plain]
    recipe: every_key
    systems:
      - every_funmt_key
      - no_agreement
      - mean_of_branches
      - reduced_branches
      - own_module
      - finished_elsewhere
    seeds: [1, 7]
  own_defaults: {<<: *own, recipe: defaults, systems: [transformer, funmt]}
