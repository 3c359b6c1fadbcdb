# The built-in corpora, which docs/datasets.md describes. files.yaml says where they come from.
#
# An entry that follows a published preparation states its segmentation, and removes no overlap.
datasets:
  demo:
    description: German-like sentences from a small seeded grammar, into English.
    languages: [de, en]
    generated: {train: 8000, valid: 200, test: 500}
    segmentation: bpe
    bpe_merges: 1000

  # Small open corpora

  multi30k:
    label: Multi30k De-En
    description: >-
      Image captions (Elliott, Frank, Sima'an and Specia 2016; French and the 2017 test set by
      Elliott et al. 2017).
    languages: [de, en]
    train: {source: {file: multi30k_train_de}, target: {file: multi30k_train_en}}
    valid: {source: {file: multi30k_val_de}, target: {file: multi30k_val_en}}
    test:
      test2016: {source: {file: multi30k_2016_de}, target: {file: multi30k_2016_en}}
      test2017: {source: {file: multi30k_2017_de}, target: {file: multi30k_2017_en}}
    remove_overlap: false
    segmentation: bpe
    bpe_merges: 4000
    published:
      pairs: {read: 29000}
      sets: {valid: 1014, test2016: 1000, test2017: 1000}
  multi30k_en_de:
    extends: multi30k
    label: Multi30k En-De
    languages: [en, de]
    train: {source: {file: multi30k_train_en}, target: {file: multi30k_train_de}}
    valid: {source: {file: multi30k_val_en}, target: {file: multi30k_val_de}}
    test:
      test2016: {source: {file: multi30k_2016_en}, target: {file: multi30k_2016_de}}
      test2017: {source: {file: multi30k_2017_en}, target: {file: multi30k_2017_de}}
  multi30k_en_de_lower: # as the literature on multimodal translation scores it
    extends: multi30k_en_de
    label: Lower-cased Multi30k En-De
    lowercase: true
    bpe_merges: 10000
    metrics: [tokenized_bleu, bleu, chrf]
  multi30k_en_fr:
    extends: multi30k
    label: Multi30k En-Fr
    languages: [en, fr]
    train: {source: {file: multi30k_train_en}, target: {file: multi30k_train_fr}}
    valid: {source: {file: multi30k_val_en}, target: {file: multi30k_val_fr}}
    test:
      test2016: {source: {file: multi30k_2016_en}, target: {file: multi30k_2016_fr}}
      test2017: {source: {file: multi30k_2017_en}, target: {file: multi30k_2017_fr}}

  tatoeba_de_en:
    label: Tatoeba De-En
    description: Short sentences by the contributors of tatoeba.org, through www.manythings.org/anki.
    languages: [de, en]
    train:
      tsv: {file: tatoeba_deu_eng, member: deu.txt}
      columns: [2, 1]
      header: false
      quoted: false

  kftt_en_ja: &kftt
    label: KFTT En-Ja
    description: >-
      Wikipedia's articles on Kyoto, translated by the National Institute of Information and
      Communications Technology (NICT), in the split of the Kyoto Free Translation Task (Neubig 2011).
    languages: [en, ja]
    train:
      source: {file: kftt, member: kftt-data-1.0/data/orig/kyoto-train.en}
      target: {file: kftt, member: kftt-data-1.0/data/orig/kyoto-train.ja}
    valid:
      source: {file: kftt, member: kftt-data-1.0/data/orig/kyoto-dev.en}
      target: {file: kftt, member: kftt-data-1.0/data/orig/kyoto-dev.ja}
    test:
      test:
        source: {file: kftt, member: kftt-data-1.0/data/orig/kyoto-test.en}
        target: {file: kftt, member: kftt-data-1.0/data/orig/kyoto-test.ja}
    published:
      pairs: {read: 440288}
      sets: {valid: 1166, test: 1160}
  kftt_ja_en:
    <<: *kftt
    label: KFTT Ja-En
    languages: [ja, en]
    train:
      source: {file: kftt, member: kftt-data-1.0/data/orig/kyoto-train.ja}
      target: {file: kftt, member: kftt-data-1.0/data/orig/kyoto-train.en}
    valid:
      source: {file: kftt, member: kftt-data-1.0/data/orig/kyoto-dev.ja}
      target: {file: kftt, member: kftt-data-1.0/data/orig/kyoto-dev.en}
    test:
      test:
        source: {file: kftt, member: kftt-data-1.0/data/orig/kyoto-test.ja}
        target: {file: kftt, member: kftt-data-1.0/data/orig/kyoto-test.en}
  kftt_sample: # small enough for a CPU, with a test set that is large enough for a small effect
    <<: *kftt
    label: 14% of KFTT En-Ja
    description: >-
      A random 60,000 training pairs of the Kyoto Free Translation Task (Neubig 2011), with its
      validation set. The test set is some 5,000 other training pairs, from the same articles.
      The texts are Wikipedia's on Kyoto, translated by the National Institute of Information and
      Communications Technology (NICT).
    test: {}
    hold_out: {sets: test, size: 5000}
    sample: 60000
    lowercase: true
    segmentation: separate_bpe
    vocabulary: separate
    bpe_merges: 4000
    max_length: 60
    published: {pairs: {read: 440288}, sets: {valid: 1166}}

  # The corpora of the FUNMT paper

  iwslt14_de_en: &iwslt14
    label: IWSLT14 De-En
    description: >-
      TED talks from WIT3 (Cettolo, Girardi and Federico 2012), lower-cased, in the split of
      fairseq's prepare-iwslt14.sh.
    languages: [de, en]
    train:
      source: {file: iwslt14_de_en, member: train.tags.de-en.de}
      target: {file: iwslt14_de_en, member: train.tags.de-en.en}
      format: ted_with_titles
    hold_out: {every: 23, after_cleaning: true}
    test:
      test:
        - source: {file: iwslt14_de_en, member: IWSLT14.TED.dev2010.de-en.de.xml}
          target: {file: iwslt14_de_en, member: IWSLT14.TED.dev2010.de-en.en.xml}
        - source: {file: iwslt14_de_en, member: IWSLT14.TEDX.dev2012.de-en.de.xml}
          target: {file: iwslt14_de_en, member: IWSLT14.TEDX.dev2012.de-en.en.xml}
        - source: {file: iwslt14_de_en, member: IWSLT14.TED.tst2010.de-en.de.xml}
          target: {file: iwslt14_de_en, member: IWSLT14.TED.tst2010.de-en.en.xml}
        - source: {file: iwslt14_de_en, member: IWSLT14.TED.tst2011.de-en.de.xml}
          target: {file: iwslt14_de_en, member: IWSLT14.TED.tst2011.de-en.en.xml}
        - source: {file: iwslt14_de_en, member: IWSLT14.TED.tst2012.de-en.de.xml}
          target: {file: iwslt14_de_en, member: IWSLT14.TED.tst2012.de-en.en.xml}
    decode_entities: false
    straighten_apostrophes: true
    lowercase: true
    remove_overlap: false
    segmentation: bpe
    bpe_merges: 10000
    clean: words
    max_length: 175
    max_ratio: 1.5
    metrics: [tokenized_bleu, bleu, chrf]
    published:
      pairs: {kept: 160239}
      vocabulary: {source: 8848, target: 6632, joint: 10152}
      sets: {valid: 7283, test: 6750}

  # With a vocabulary for each side, as in fairseq's own recipe.
  iwslt14_de_en_separate: {extends: iwslt14_de_en, label: IWSLT14 De-En, vocabulary: separate}

  iwslt14_sample: # small enough for a CPU
    <<: *iwslt14
    label: 29% of IWSLT14 De-En
    description: >-
      A random 29% of IWSLT14's training pairs, with its whole validation and test sets: TED talks
      from WIT3 (Cettolo, Girardi and Federico 2012), lower-cased.
    sample: 47112
    bpe_merges: 8000
    metrics: [tokenized_bleu, chrf]
    published: {sets: {valid: 7283, test: 6750}}

  iwslt14_sample_en_de: # the direction and the character score of Parallel Attention's Table II
    <<: *iwslt14
    label: 29% of IWSLT14 En-De
    description: >-
      A random 29% of IWSLT14's training pairs from English to German, with its whole validation and
      test sets: TED talks from WIT3 (Cettolo, Girardi and Federico 2012), lower-cased.
    languages: [en, de]
    train:
      source: {file: iwslt14_de_en, member: train.tags.de-en.en}
      target: {file: iwslt14_de_en, member: train.tags.de-en.de}
      format: ted_with_titles
    test:
      test:
        - source: {file: iwslt14_de_en, member: IWSLT14.TED.dev2010.de-en.en.xml}
          target: {file: iwslt14_de_en, member: IWSLT14.TED.dev2010.de-en.de.xml}
        - source: {file: iwslt14_de_en, member: IWSLT14.TEDX.dev2012.de-en.en.xml}
          target: {file: iwslt14_de_en, member: IWSLT14.TEDX.dev2012.de-en.de.xml}
        - source: {file: iwslt14_de_en, member: IWSLT14.TED.tst2010.de-en.en.xml}
          target: {file: iwslt14_de_en, member: IWSLT14.TED.tst2010.de-en.de.xml}
        - source: {file: iwslt14_de_en, member: IWSLT14.TED.tst2011.de-en.en.xml}
          target: {file: iwslt14_de_en, member: IWSLT14.TED.tst2011.de-en.de.xml}
        - source: {file: iwslt14_de_en, member: IWSLT14.TED.tst2012.de-en.en.xml}
          target: {file: iwslt14_de_en, member: IWSLT14.TED.tst2012.de-en.de.xml}
    sample: 47112
    bpe_merges: 8000
    metrics: [tokenized_bleu, sentence_char_bleu]
    published: {sets: {valid: 7283, test: 6750}}

  wmt14_en_de:
    label: WMT14 En-De
    description: WMT news translation, prepared as by fairseq's prepare-wmt14en2de.sh.
    languages: [en, de]
    train:
      - &europarl
        source: {file: europarl_v7, member: training/europarl-v7.de-en.en}
        target: {file: europarl_v7, member: training/europarl-v7.de-en.de}
      - &common_crawl
        source: {file: common_crawl, member: commoncrawl.de-en.en}
        target: {file: common_crawl, member: commoncrawl.de-en.de}
      - source: {file: news_commentary_v9, member: training/news-commentary-v9.de-en.en}
        target: {file: news_commentary_v9, member: training/news-commentary-v9.de-en.de}
    valid:
      source: {file: wmt_dev, member: dev/newstest2013.en}
      target: {file: wmt_dev, member: dev/newstest2013.de}
    test:
      newstest2014: &newstest2014
        source: {file: wmt14_test, member: test-full/newstest2014-deen-src.en.sgm}
        target: {file: wmt14_test, member: test-full/newstest2014-deen-ref.de.sgm}
    decode_entities: false
    normalize_punctuation: true
    straighten_apostrophes: true
    split_hyphens: true
    remove_overlap: false
    segmentation: bpe
    bpe_merges: 37000
    clean: subwords
    max_ratio: 1.5
    metrics: [tokenized_bleu, compound_bleu, bleu, chrf]
    published:
      pairs: {kept: 3900000}
      vocabulary: {joint: 40728}
      sets: {valid: 3000, newstest2014: 3003}

  wmt17_en_de:
    extends: wmt14_en_de
    label: WMT17 En-De
    train:
      - *europarl
      - *common_crawl
      - source: {file: news_commentary_v12, member: training/news-commentary-v12.de-en.en}
        target: {file: news_commentary_v12, member: training/news-commentary-v12.de-en.de}
      - source: {file: rapid2016, member: rapid2016.de-en.en}
        target: {file: rapid2016, member: rapid2016.de-en.de}
    test:
      newstest2017:
        source: {file: wmt17_test, member: test/newstest2017-ende-src.en.sgm}
        target: {file: wmt17_test, member: test/newstest2017-ende-ref.de.sgm}
    bpe_merges: 40000
    metrics: [bleu, chrf]
    published:
      pairs: {kept: 5200000}
      sets: {valid: 3000, newstest2017: 3004}

  wmt14_en_fr:
    extends: wmt14_en_de
    label: WMT14 En-Fr
    description: WMT news translation, prepared as by fairseq's prepare-wmt14en2fr.sh.
    languages: [en, fr]
    train:
      - source: {file: europarl_v7, member: training/europarl-v7.fr-en.en}
        target: {file: europarl_v7, member: training/europarl-v7.fr-en.fr}
      - source: {file: common_crawl, member: commoncrawl.fr-en.en}
        target: {file: common_crawl, member: commoncrawl.fr-en.fr}
      - source: {file: un_2000, member: un/undoc.2000.fr-en.en}
        target: {file: un_2000, member: un/undoc.2000.fr-en.fr}
      - source: {file: news_commentary_v9, member: training/news-commentary-v9.fr-en.en}
        target: {file: news_commentary_v9, member: training/news-commentary-v9.fr-en.fr}
      - source: {file: giga_fren, member: giga-fren.release2.fixed.en.gz}
        target: {file: giga_fren, member: giga-fren.release2.fixed.fr.gz}
    valid: null
    hold_out: {every: 1333}
    test:
      newstest2014:
        source: {file: wmt14_test, member: test-full/newstest2014-fren-src.en.sgm}
        target: {file: wmt14_test, member: test-full/newstest2014-fren-ref.fr.sgm}
    bpe_merges: 40000
    published:
      pairs: {kept: 35800000}
      vocabulary: {joint: 44512}
      sets: {valid: 26854, newstest2014: 3003}

  nist_zh_en:
    label: NIST Zh-En
    description: >-
      LDC news text with the NIST OpenMT test sets. Chinese is segmented by jieba, and not by the
      Stanford segmenter that the FUNMT paper used.
    obtain: >-
      NIST Zh-En needs licences from the Linguistic Data Consortium (www.ldc.upenn.edu). Put the
      line-aligned training text (from LDC2002E18, LDC2003E07, LDC2003E14, LDC2004T07, LDC2004T08
      and LDC2005T06) in corpora/nist/train.zh and train.en. Beside them put the source and the
      references of MT02 to MT06 and MT08 (LDC2010T10, T11, T12, T14, T17 and T21), in one of XML,
      SGML and plain text, named like mt02*src* and mt02*ref*. An open substitute is
      iwslt17_zh_en_substitute.
    languages: [zh, en]
    train: {source: corpora/nist/train.zh, target: corpora/nist/train.en}
    valid: {source: {find: corpora/nist/mt02*src*}, target: {find: corpora/nist/mt02*ref*}, references: 4}
    test:
      mt03: {source: {find: corpora/nist/mt03*src*}, target: {find: corpora/nist/mt03*ref*}, references: 4}
      mt04: {source: {find: corpora/nist/mt04*src*}, target: {find: corpora/nist/mt04*ref*}, references: 4}
      mt05: {source: {find: corpora/nist/mt05*src*}, target: {find: corpora/nist/mt05*ref*}, references: 4}
      mt06: {source: {find: corpora/nist/mt06*src*}, target: {find: corpora/nist/mt06*ref*}, references: 4}
      mt08: {source: {find: corpora/nist/mt08*src*}, target: {find: corpora/nist/mt08*ref*}, references: 4}
    remove_overlap: false
    segmentation: bpe
    bpe_merges: 32000
    metrics: [uncased_bleu, bleu, chrf]
    published:
      pairs: {read: 1250000}
      vocabulary: {joint: 42680}
      sets: {valid: 878, mt03: 919, mt04: 1788, mt05: 1082, mt06: 1664, mt08: 1357}

  aspec_zh_ja:
    label: ASPEC Zh-Ja
    description: Excerpts of scientific papers, ASPEC-JC (Nakazawa et al. 2016).
    obtain: >-
      Apply to JST for ASPEC-JC (https://jipsti.jst.go.jp/aspec/), and put its folder at
      corpora/ASPEC-JC. An open substitute is jparacrawl_zh_ja_substitute.
    languages: [zh, ja]
    # A row is an id, Japanese, and Chinese. ASPEC-JE has more cells, and is refused.
    train: &aspec
      {tsv: {file: aspec_train}, separator: " ||| ", width: 3, columns: [3, 2], header: false, quoted: false}
    valid: {<<: *aspec, tsv: {file: aspec_dev}}
    test:
      test: {<<: *aspec, tsv: {file: aspec_test}}
    remove_overlap: false
    segmentation: separate_bpe
    vocabulary: separate
    bpe_merges: 30000
    published:
      pairs: {read: 672315}
      vocabulary: {source: 25064, target: 25104}
      sets: {valid: 2090, test: 2107}

  # The corpora of the Parallel Attention paper

  iwslt16_en_de:
    label: IWSLT16 En-De
    description: TED talks from WIT3 (Cettolo, Girardi and Federico 2012), in whole cased words.
    obtain: >-
      Get the IWSLT 2016 data from WIT3 (https://wit3.fbk.eu/2016-01), and put 2016-01.tgz, or the
      en-de.tgz and en-fr.tgz inside it, in corpora/iwslt16/. Open substitutes are
      iwslt17_en_de_substitute and iwslt17_en_fr_substitute.
    languages: [en, de]
    train:
      source: {file: iwslt16_en_de, member: train.tags.en-de.en}
      target: {file: iwslt16_en_de, member: train.tags.en-de.de}
      format: ted
    valid:
      source: {file: iwslt16_en_de, member: IWSLT16.TED.tst2013.en-de.en.xml}
      target: {file: iwslt16_en_de, member: IWSLT16.TED.tst2013.en-de.de.xml}
    test:
      tst2014:
        source: {file: iwslt16_en_de, member: IWSLT16.TED.tst2014.en-de.en.xml}
        target: {file: iwslt16_en_de, member: IWSLT16.TED.tst2014.en-de.de.xml}
    remove_overlap: false
    segmentation: word
    vocabulary: separate
    min_count: 2
    max_length: 60
    metrics: [bleu, sentence_char_bleu, chrf]
    published:
      pairs: {read: 196884}
      sets: {valid: 993, tst2014: 1305}
  iwslt16_en_fr:
    extends: iwslt16_en_de
    label: IWSLT16 En-Fr
    languages: [en, fr]
    train:
      source: {file: iwslt16_en_fr, member: train.tags.en-fr.en}
      target: {file: iwslt16_en_fr, member: train.tags.en-fr.fr}
      format: ted
    valid:
      source: {file: iwslt16_en_fr, member: IWSLT16.TED.tst2013.en-fr.en.xml}
      target: {file: iwslt16_en_fr, member: IWSLT16.TED.tst2013.en-fr.fr.xml}
    test:
      tst2014:
        source: {file: iwslt16_en_fr, member: IWSLT16.TED.tst2014.en-fr.en.xml}
        target: {file: iwslt16_en_fr, member: IWSLT16.TED.tst2014.en-fr.fr.xml}
    published:
      pairs: {read: 220400}
      sets: {valid: 1026, tst2014: 1305}

  wmt14_en_de_short:
    extends: wmt14_en_de
    label: WMT14 En-De
    description: >-
      WMT news translation, trained on sentences of up to 60 words. It uses BPE, since a
      vocabulary of whole words is impractical at this size.
    clean: words
    max_length: 60
    max_ratio: null
    metrics: [bleu, sentence_char_bleu, chrf]
    published:
      pairs: {not_empty: 4508785}
      sets: {valid: 3000, newstest2014: 3003}

  wmt16_en_de:
    extends: wmt14_en_de
    label: WMT16 En-De
    description: WMT news translation.
    train:
      - *europarl
      - *common_crawl
      - source: {file: news_commentary_v11, member: training-parallel-nc-v11/news-commentary-v11.de-en.en}
        target: {file: news_commentary_v11, member: training-parallel-nc-v11/news-commentary-v11.de-en.de}
    test:
      newstest2014: *newstest2014
      newstest2016:
        source: {file: wmt16_test, member: test/newstest2016-ende-src.en.sgm}
        target: {file: wmt16_test, member: test/newstest2016-ende-ref.de.sgm}
    max_ratio: null
    metrics: [bleu, uncased_bleu, chrf]
    published:
      pairs: {not_empty: 4548885}
      sets: {valid: 3000, newstest2014: 3003, newstest2016: 2999}

  # Open substitutes, each prepared as the corpus that it stands in for

  iwslt17_en_de_substitute:
    extends: iwslt16_en_de
    substitute_for: IWSLT16 En-De
    obtain: ""
    languages: [en, de]
    train:
      source: {file: iwslt17_en_de, member: train.tags.en-de.en}
      target: {file: iwslt17_en_de, member: train.tags.en-de.de}
      format: ted
    valid:
      source: {file: iwslt17_en_de, member: IWSLT17.TED.tst2013.en-de.en.xml}
      target: {file: iwslt17_en_de, member: IWSLT17.TED.tst2013.en-de.de.xml}
    test:
      tst2014:
        source: {file: iwslt17_en_de, member: IWSLT17.TED.tst2014.en-de.en.xml}
        target: {file: iwslt17_en_de, member: IWSLT17.TED.tst2014.en-de.de.xml}
    published: {pairs: {read: 206112}}
  iwslt17_en_fr_substitute:
    extends: iwslt17_en_de_substitute
    substitute_for: IWSLT16 En-Fr
    languages: [en, fr]
    train:
      source: {file: iwslt17_en_fr, member: train.tags.en-fr.en}
      target: {file: iwslt17_en_fr, member: train.tags.en-fr.fr}
      format: ted
    valid:
      source: {file: iwslt17_en_fr, member: IWSLT17.TED.tst2013.en-fr.en.xml}
      target: {file: iwslt17_en_fr, member: IWSLT17.TED.tst2013.en-fr.fr.xml}
    test:
      tst2014:
        source: {file: iwslt17_en_fr, member: IWSLT17.TED.tst2014.en-fr.en.xml}
        target: {file: iwslt17_en_fr, member: IWSLT17.TED.tst2014.en-fr.fr.xml}
    published: {pairs: {read: 232825}}

  iwslt17_zh_en_substitute:
    extends: nist_zh_en
    description: TED talks from WIT3 (Cettolo, Girardi and Federico 2012), with one reference.
    substitute_for: NIST Zh-En
    obtain: ""
    languages: [zh, en]
    train:
      source: {file: iwslt17_zh_en, member: train.tags.zh-en.zh}
      target: {file: iwslt17_zh_en, member: train.tags.zh-en.en}
      format: ted
    valid:
      source: {file: iwslt17_zh_en, member: IWSLT17.TED.dev2010.zh-en.zh.xml}
      target: {file: iwslt17_zh_en, member: IWSLT17.TED.dev2010.zh-en.en.xml}
    test:
      tst2011:
        source: {file: iwslt17_zh_en, member: IWSLT17.TED.tst2011.zh-en.zh.xml}
        target: {file: iwslt17_zh_en, member: IWSLT17.TED.tst2011.zh-en.en.xml}
      tst2012:
        source: {file: iwslt17_zh_en, member: IWSLT17.TED.tst2012.zh-en.zh.xml}
        target: {file: iwslt17_zh_en, member: IWSLT17.TED.tst2012.zh-en.en.xml}
      tst2013:
        source: {file: iwslt17_zh_en, member: IWSLT17.TED.tst2013.zh-en.zh.xml}
        target: {file: iwslt17_zh_en, member: IWSLT17.TED.tst2013.zh-en.en.xml}
      tst2014:
        source: {file: iwslt17_zh_en, member: IWSLT17.TED.tst2014.zh-en.zh.xml}
        target: {file: iwslt17_zh_en, member: IWSLT17.TED.tst2014.zh-en.en.xml}
      tst2015:
        source: {file: iwslt17_zh_en, member: IWSLT17.TED.tst2015.zh-en.zh.xml}
        target: {file: iwslt17_zh_en, member: IWSLT17.TED.tst2015.zh-en.en.xml}
    published: {pairs: {read: 231266}, sets: {valid: 879}}

  jparacrawl_zh_ja_substitute:
    extends: aspec_zh_ja
    description: >-
      Web text from JParaCrawl (Nagata et al. 2024), sampled down to ASPEC's size, and tested on
      the news of NTREX (Federmann, Kocmi and Xin 2022).
    substitute_for: ASPEC Zh-Ja
    obtain: ""
    train:
      tsv: {file: jparacrawl_zh_ja, member: zh-ja.crowdsourcing_b05l07.txt}
      columns: [4, 5]
      header: false
      quoted: false
    sample: 672315
    valid: null
    hold_out: {size: 2090}
    test:
      ntrex: {source: {file: ntrex_zh}, target: {file: ntrex_ja}}
    published: {sets: {ntrex: 1997}}
