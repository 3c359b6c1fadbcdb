# The copies of IWSLT14 and KFTT that our own runs are trained on. Without this
# file, the studies draw equally large samples from the full downloads.

run: [iwslt14_sample, iwslt14_sample_controls]

datasets:
  iwslt14_sample: &sample
    label: 29% of IWSLT14 De-En
    description: >-
      47,112 of IWSLT14's training pairs (29%), with its whole validation and test sets: TED talks
      from WIT3 (Cettolo, Girardi and Federico 2012), lower-cased. The pairs are the union of seven
      random samples in the GitHub repositories gselzer/cs769-final-project and
      johntzwei/nmt_iwslt.
    obtain: >-
      Put the sample, and the validation and test sets as fairseq's prepare-iwslt14.sh tokenises
      them, in corpora/iwslt14-sample/. Or leave out configs/published-sample.yaml, to draw another.
    languages: [de, en]
    train: {source: corpora/iwslt14-sample/train.tok.de.gz, target: corpora/iwslt14-sample/train.tok.en.gz}
    valid: {source: corpora/iwslt14-sample/valid.tok.de, target: corpora/iwslt14-sample/valid.tok.en}
    test:
      test: {source: corpora/iwslt14-sample/test.tok.de, target: corpora/iwslt14-sample/test.tok.en}
    tokenizer: none
    remove_overlap: false
    segmentation: bpe
    bpe_merges: 8000
    clean: words
    max_length: 175
    metrics: [tokenized_bleu, chrf]
    published: {sets: {valid: 7283, test: 6750}}

  iwslt14_sample_en_de:
    <<: *sample
    label: 29% of IWSLT14 En-De
    languages: [en, de]
    train: {source: corpora/iwslt14-sample/train.tok.en.gz, target: corpora/iwslt14-sample/train.tok.de.gz}
    valid: {source: corpora/iwslt14-sample/valid.tok.en, target: corpora/iwslt14-sample/valid.tok.de}
    test:
      test: {source: corpora/iwslt14-sample/test.tok.en, target: corpora/iwslt14-sample/test.tok.de}
    metrics: [tokenized_bleu, sentence_char_bleu]

  kftt_sample:
    extends: kftt_sample
    description: >-
      A random 60,000 training pairs of the Kyoto Free Translation Task (Neubig 2011), with its
      validation set. The test set is some 5,000 other training pairs, from the same articles.
      The texts are Wikipedia's on Kyoto, translated by the National Institute of Information and
      Communications Technology (NICT). This copy was rebuilt from the articles in the GitHub
      repository venali/BilingualCorpus, and is not identical to the task's release.
    obtain: >-
      Put the rebuilt training and validation text in corpora/kftt/. Or leave out
      configs/published-sample.yaml, to draw from the task's release.
    train: {source: corpora/kftt/train.en.gz, target: corpora/kftt/train.ja.gz}
    valid: {source: corpora/kftt/dev.en.gz, target: corpora/kftt/dev.ja.gz}
