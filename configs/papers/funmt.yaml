# The FUNMT paper at its own settings. docs/papers.md describes the keys of a paper.
# A study that extends another follows it to any dataset or recipe that you give that one.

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

studies:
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
  funmt_iwslt14_equal_compute: {extends: funmt_iwslt14, equal: compute}
  funmt_iwslt14_controls:
    extends: funmt_iwslt14
    systems: [transformer, funmt, funmt_reverse_only, funmt_detached, funmt_forward_twin]
    probe_layer: middle
  funmt_nist_controls:
    extends: funmt_nist_big
    systems: [transformer, funmt, funmt_reverse_only, funmt_detached]

papers:
  funmt:
    title: Modeling Future for Neural Machine Translation by Fusing Target Information
    short_title: FUNMT
    citation: An anonymous ACL submission.
    summary: >-
      A second decoder reads the translation backwards during training, and a middle layer of the
      ordinary decoder learns to agree with it. That is meant to teach it about the words to come.
    studies:
      - funmt_iwslt14
      - funmt_aspec
      - funmt_nist_base
      - funmt_nist_big
      - funmt_wmt14_en_de
      - funmt_wmt14_en_fr
      - funmt_wmt17
      - funmt_nist_ablations
      - funmt_nist_layers
      - funmt_nist_lambda
      - funmt_iwslt14_equal_compute
      - funmt_iwslt14_controls
      - funmt_nist_controls
    seeds: [1, 2, 3]
    also:
      - ted_equal_compute
      - ted_future
      - ted_gpu
      - kyoto_verb_final
      - iwslt14_sample
      - iwslt14_sample_controls
      - multi30k
      - multi30k_variants
    calibrations:
      - {study: calibration_multi30k, test_set: test2016, score: 41.02, source: Wu et al. (2021)}
      - {study: calibration, test_set: test, score: 35.02, source: fairseq's IWSLT14 recipe}

    # The paper names no margin for a claim that something makes no difference, so those are ours.
    # Its footnote 7 says that the ratios of speeds hold on any hardware, so a CPU may time them.
    claims:
      overall:
        text: FUNMT beats the Transformer, on average over its six corpora
        where: Tables 2 to 4
        study: [funmt_iwslt14, funmt_aspec, funmt_nist_big, funmt_wmt14_en_de, funmt_wmt14_en_fr, funmt_wmt17]
        system: funmt
        test_set: average
        above: 0
        claimed: 0.91
      overall_open:
        text: FUNMT beats the Transformer, on average over its four open corpora
        where: Tables 3 and 4
        study: [funmt_iwslt14, funmt_wmt14_en_de, funmt_wmt14_en_fr, funmt_wmt17]
        system: funmt
        above: 0
        claimed: 0.85
      iwslt14:
        {text: FUNMT beats the Transformer on IWSLT14 De-En, where: Table 4, study: funmt_iwslt14, system: funmt, above: 0, claimed: 1.00}
      aspec:
        {text: FUNMT beats the Transformer on ASPEC Zh-Ja, where: Table 4, study: funmt_aspec, system: funmt, above: 0, claimed: 0.66}
      nist_base_single:
        {text: "FUNMT beats Transformer-base on NIST, as single checkpoints", where: Table 2, study: funmt_nist_base, system: funmt, test_set: average, selection: best, above: 0, claimed: 1.27}
      nist_base_averaged:
        {text: "FUNMT beats Transformer-base on NIST, with averaged checkpoints", where: Table 2, study: funmt_nist_base, system: funmt, test_set: average, selection: averaged, above: 0, claimed: 1.32}
      nist_big_single:
        {text: "FUNMT beats Transformer-big on NIST, as single checkpoints", where: Table 2, study: funmt_nist_big, system: funmt, test_set: average, selection: best, above: 0, claimed: 1.59}
      nist_big_averaged:
        {text: "FUNMT beats Transformer-big on NIST, with averaged checkpoints", where: Table 2, study: funmt_nist_big, system: funmt, test_set: average, selection: averaged, above: 0, claimed: 1.39}
      wmt14_en_de:
        {text: FUNMT beats the Transformer on WMT14 En-De, where: Table 3, study: funmt_wmt14_en_de, system: funmt, above: 0, claimed: 1.05}
      wmt14_en_fr:
        {text: FUNMT beats the Transformer on WMT14 En-Fr, where: Table 3, study: funmt_wmt14_en_fr, system: funmt, above: 0, claimed: 0.30}
      wmt17_en_de:
        {text: FUNMT beats the Transformer on WMT17 En-De, where: Table 3, study: funmt_wmt17, system: funmt, above: 0, claimed: 1.04}
      long_sentences:
        {text: FUNMT gains most on long sentences, where: Figure 3, study: funmt_nist_big, measure: long_sentences, system: funmt, above: 0}
      lambda_r:
        text: The best weight of the reverse loss is λᵣ = 0.5
        where: Figure 2
        study: funmt_nist_lambda
        system: funmt-lambda_r-0.5
        against_sweep: true
        test_set: valid
        above: 0
      k:
        {text: The layer k of the agreement hardly matters, where: Table 7, study: funmt_nist_layers, system: [funmt_k4, funmt_k5], test_set: average, against: funmt, above: -0.5, below: 0.5, claimed: -0.06}
      dropnet:
        {text: DropNet makes FUNMT worse, where: Table 6, study: funmt_nist_ablations, system: funmt_dropnet, against: funmt, test_set: valid, below: 0, claimed: -0.44}
      kl:
        {text: KL agreement is about as good as MSE, where: Table 6, study: funmt_nist_ablations, system: funmt_kl, against: funmt, test_set: valid, above: -0.5, below: 0.5, claimed: -0.03}
      decoding_speed:
        {text: Decoding with FUNMT costs nothing, where: Table 3, study: funmt_wmt14_en_de, measure: decoding_speed, system: funmt, above: -5, claimed: 0}
      training_speed:
        {text: FUNMT keeps at least half of the training speed, where: Table 3, study: funmt_wmt14_en_de, measure: training_speed, system: funmt, above: -50, claimed: -45.4}
      mistranslated:
        {text: FUNMT mistranslates fewer words, where: Table 5, study: funmt_nist_big, measure: mistranslated, system: funmt, below: 0, claimed: -0.24}
      missed:
        {text: FUNMT leaves out fewer words, where: Table 5, study: funmt_nist_big, measure: missed, system: funmt, below: 0, claimed: -0.28}
      agreement_iwslt14:
        {text: Agreement gains more on IWSLT14 than a second decoder alone, where: control, study: funmt_iwslt14_controls, system: funmt, against: funmt_reverse_only, above: 0}
      agreement_nist:
        {text: Agreement gains more on NIST than a second decoder alone, where: control, study: funmt_nist_controls, system: funmt, test_set: average, against: funmt_reverse_only, above: 0}
      detached_iwslt14:
        {text: FUNMT beats the Transformer on IWSLT14 with its reverse side detached, where: control, study: funmt_iwslt14_controls, system: funmt_detached, above: 0}
      detached_nist:
        {text: FUNMT beats the Transformer on NIST with its reverse side detached, where: control, study: funmt_nist_controls, system: funmt_detached, test_set: average, above: 0}
      equal_compute_iwslt14:
        {text: FUNMT beats a Transformer with as much training compute on IWSLT14, where: control, study: funmt_iwslt14_equal_compute, system: funmt, above: 0}
      twin_iwslt14:
        {text: FUNMT beats its forward twin on IWSLT14, where: control, study: funmt_iwslt14_controls, system: funmt, against: funmt_forward_twin, above: 0}
      future_iwslt14:
        {text: FUNMT's layer k knows more of the future than its forward twin's, where: control, study: funmt_iwslt14_controls, measure: future_bits, system: funmt, against: funmt_forward_twin, above: 0}

    tables:
      table1:
        title: "Table 1: Training sentences that the Transformer gets wrong"
        code: examples.mistakes
        needs: {kind: mistakes, study: funmt_nist_big, systems: transformer, first_seed: true}
      table2:
        title: "Table 2: NIST Zh-En"
        caption: The paper calls an average of checkpoints an ensemble.
        parts:
          - {study: funmt_nist_base, selection: best, rows: test_sets}
          - {study: funmt_nist_base, selection: averaged, rows: test_sets}
          - {study: funmt_nist_big, selection: best, rows: test_sets}
          - {study: funmt_nist_big, selection: averaged, rows: test_sets}
      table3:
        title: "Table 3: WMT, and speed"
        caption: >-
          The paper quotes the rival methods from other work, with other baselines, so our reruns
          have rows of their own. Decoding includes any draft pass. The training speed leaves out
          the earlier trainings that the bidirectional methods need.
        parts:
          - {study: funmt_wmt14_en_de}
          - {study: funmt_wmt14_en_fr}
          - {study: funmt_wmt17}
          - {study: funmt_wmt14_en_de, quantities: [training_speed, decoding_speed]}
      table4:
        title: "Table 4: IWSLT14 De-En and ASPEC Zh-Ja"
        parts: [{study: funmt_iwslt14}, {study: funmt_aspec}]
      table5:
        title: "Table 5: Human evaluation"
        code: ratings.table
        needs: {kind: sample, study: funmt_nist_big, systems: [transformer, funmt]}
      table6:
        title: "Table 6: DropNet, and KL in place of MSE"
        caption: The models are scored on the validation set, which also chose their checkpoints.
        parts: {study: funmt_nist_ablations, test_set: valid}
      table7:
        title: "Table 7: The layer k of the agreement"
        caption: Plain FUNMT has k = 3.
        parts: {study: funmt_nist_layers, test_set: average}
      table8:
        title: "Table 8: Translation examples"
        code: examples.translations
        needs: {kind: examples, study: funmt_nist_big, systems: [transformer, funmt], first_seed: true}
      table9: {title: "Table 9: Settings", code: funmt.settings}
      controls:
        title: Controls
        caption: >-
          The paper has no such runs. Without agreement, FUNMT keeps only its second decoder. With
          the reverse side detached, the agreement does not move that decoder. The forward twin's
          second decoder sees no future.
        parts:
          - {study: funmt_iwslt14_equal_compute, test_set: average, quantities: [score, gain]}
          - {study: funmt_iwslt14_controls, test_set: average, quantities: [score, gain]}
          - {study: funmt_nist_controls, test_set: average, quantities: [score, gain]}

    figures:
      figure1:
        title: "Figure 1: The model"
        caption: The dashed parts exist only in training. m is the width.
        code: diagrams.funmt
      figure2: {title: "Figure 2: The weight of the reverse loss", plot: sweep, study: funmt_nist_lambda}
      figure3: {title: "Figure 3: BLEU by source length", plot: by_length, study: funmt_nist_big}

    # As the paper prints them. * and † are its marks for p < 0.05 and p < 0.01.
    numbers:
      funmt_nist_base:
        - {system: transformer, selection: best, values: {score: {mt03: 45.29, mt04: 45.31, mt05: 45.18, mt06: 44.31, mt08: 35.39, average: 43.10}}}
        - {system: funmt, selection: best, values: {score: {mt03: 46.17*, mt04: 47.19†, mt05: 46.58†, mt06: 45.55†, mt08: 36.35, average: 44.37}}}
        - {system: transformer, selection: averaged, values: {score: {mt03: 45.83, mt04: 46.41, mt05: 46.72, mt06: 45.86, mt08: 36.75, average: 44.31}}}
        - {system: funmt, selection: averaged, values: {score: {mt03: 47.21*, mt04: 48.14†, mt05: 47.77, mt06: 46.95*, mt08: 38.06†, average: 45.63}}}
        - {values: {gpus: 4, max_tokens: 6144, update_freq: 2, lr: 7e-4, max_epochs: 30}}
      funmt_nist_big:
        - {system: transformer, selection: best, values: {score: {mt03: 46.88, mt04: 46.63, mt05: 46.60, mt06: 45.69, mt08: 37.36, average: 44.63}}}
        - {system: funmt, selection: best, values: {score: {mt03: 48.46†, mt04: 48.31†, mt05: 48.95†, mt06: 46.91†, mt08: 38.46†, average: 46.22}}}
        - {system: transformer, selection: averaged, values: {score: {mt03: 46.82, mt04: 47.61, mt05: 47.94, mt06: 46.73, mt08: 38.18, average: 45.46}}}
        - {system: funmt, selection: averaged, values: {score: {mt03: 49.17†, mt04: 48.65†, mt05: 49.14*, mt06: 47.89, mt08: 39.39†, average: 46.85}}}
        - {system: transformer, values: {mistranslated: 27, missed: 46}}
        - {system: funmt, values: {mistranslated: 15, missed: 32}}
        - {values: {gpus: 8, max_tokens: 4096, update_freq: 3, lr: 5e-4, max_epochs: 30}}
      funmt_wmt14_en_de:
        - {system: transformer, values: {score: {newstest2014: 28.68}}}
        - {system: async_bidirectional (quoted), values: {score: {newstest2014: 28.22}, training_speed: -43.0, decoding_speed: -63.9}}
        - {system: future_kd (quoted), values: {score: {newstest2014: 29.42}, training_speed: -48.8, decoding_speed: -52.4}}
        - {system: sync_bidirectional (quoted), values: {score: {newstest2014: 29.21}, training_speed: -39.1, decoding_speed: -10.5}}
        - {system: future_cost (quoted), values: {score: {newstest2014: 29.12}, training_speed: -7.9, decoding_speed: 0.0}}
        - {system: funmt, values: {score: {newstest2014: 29.73†}, training_speed: -45.4, decoding_speed: 0.0}}
        - {values: {gpus: 8, max_tokens: 6144, update_freq: 2, lr: 5e-4, max_updates: 200000}}
      funmt_wmt14_en_fr:
        - {system: transformer, values: {score: {newstest2014: 43.35}}}
        - {system: future_cost (quoted), values: {score: {newstest2014: 42.02}}}
        - {system: funmt, values: {score: {newstest2014: 43.65}}}
        - {values: {gpus: 8, max_tokens: 6827, update_freq: 3, lr: 5e-4, max_updates: 150000}}
      funmt_wmt17:
        - {system: transformer, values: {score: {newstest2017: 27.88}}}
        - {system: future_kd (quoted), values: {score: {newstest2017: 28.80}}}
        - {system: funmt, values: {score: {newstest2017: 28.92†}}}
        - {values: {gpus: 8, max_tokens: 12288, update_freq: 4, lr: 1e-3, max_updates: 150000}}
      funmt_iwslt14:
        - {system: transformer, values: {score: {test: 34.32}}}
        - {system: funmt, values: {score: {test: 35.32}}}
        - {values: {gpus: 4, max_tokens: 15000, update_freq: 1, lr: 5e-4, max_epochs: 150}}
      funmt_aspec:
        - {system: transformer, values: {score: {test: 49.40}}}
        - {system: funmt, values: {score: {test: 50.06}}}
        - {values: {gpus: 4, max_tokens: 15000, update_freq: 1, lr: 5e-4, max_epochs: 150}}
      funmt_nist_ablations:
        - {system: funmt, values: {score: {valid: 49.01}}}
        - {system: funmt_dropnet, values: {score: {valid: 48.57}}}
        - {system: funmt_kl, values: {score: {valid: 48.98}}}
      funmt_nist_layers:
        - {system: funmt, values: {score: {average: 46.57}}}
        - {system: funmt_k4, values: {score: {average: 46.56}}}
        - {system: funmt_k5, values: {score: {average: 46.51}}}
      funmt_wmt14_base:
        - {values: {gpus: 8, max_tokens: 6144, update_freq: 2, lr: 7e-4, max_updates: 80000}}

    readings:
      - question: What does the reverse decoder read?
        reading: It reads the target shifted to the left, and ending in <s>.
        why: >-
          Taken literally, Equation 11 would pass each label to its own prediction through the residual connection.
      - question: Which states are made to agree?
        reading: They are the forward state f and the reverse state r at the same position.
        why: Equation 16 says so, and neither state has seen the label of that position.
      - question: How does the reverse decoder count positions?
        reading: It counts them from the left.
        why: The attention mask is the only difference that the paper names.
        switch: reverse_positions
      - question: Which weights do the two decoders share?
        reading: They share the input embedding alone.
        why: Equation 14 gives the reverse output layer a symbol of its own.
        switch: reverse_embeddings
      - question: Which decoder does the agreement loss train?
        reading: Its gradient reaches both.
        why: >-
          Equation 17 stops no gradient, although the text treats the reverse decoder as a teacher. This is our least
          certain reading.
        switch: agreement_gradient
      - question: How is the mean squared error scaled?
        reading: It is a mean over the width and a sum over the tokens.
        why: This follows Equation 16. Unrelated states then cost about 2 for each token.
        switch: lambda_a
      - question: When does the agreement start?
        reading: >-
          It starts after a seventh of the updates or epochs, rounded up, and never in the first epoch of a budget in
          epochs.
        why: The paper says a seventh of the epochs, but some of its trainings are counted in updates.
        switch: agreement_start_fraction
      - question: Which layer is k?
        reading: It is the one at half the decoder's depth.
        why: The main results do not state it, and the ablation starts at layer 3 of 6.
        switch: k
      - question: In which order are the sublayers, and has the output layer a bias?
        reading: We follow fairseq.
        why: The paper's equations differ from the fairseq architectures that it names.
      - question: What is the KL agreement?
        reading: It is KL(softmax(W_f f) ‖ softmax(W_r r)), where W_f is a new matrix.
        why: This follows Equation 18.
        switch: agreement
      - question: How does DropNet fuse the states?
        reading: >-
          In training, layer k + 1 reads the embedded input, the state f or their mean. Decoding uses the mean, which
          training never sees at our rate of 1.0.
        why: The paper says only that the two are fused, so we take the rule of Zhu et al. (2020).
        switch: dropnet_rate
      - question: What agrees in a pre-norm model?
        reading: Both states first pass through a layer normalisation without parameters.
        why: >-
          The paper's models are post-norm. The raw residual streams of a pre-norm model would swamp the other losses.
      - question: What are the default settings?
        reading: >-
          IWSLT and ASPEC have dropout 0.3 and weight decay 1e-4, and the other corpora have their architecture's
          dropout. Label smoothing is 0.1, and gradients are not clipped.
        why: fairseq's IWSLT recipe has these values, and the paper's baseline scores at its level.
        switch: dropout, weight_decay or clip_norm
      - question: Which embeddings are tied?
        reading: All are tied, except on ASPEC, where only the decoder's are.
        why: The paper gives one vocabulary size for each corpus, and two for ASPEC.
        switch: share_embeddings
      - question: Is ASPEC's BPE joint?
        reading: No, each language has its own.
        why: The text says joint, but the appendix says separate and gives two sizes.
        switch: the dataset's segmentation
      - question: What is the batch size T?
        reading: It is the number of tokens in a batch.
        why: Its values are typical of fairseq's --max-tokens.
        switch: max_tokens
      - question: In which precision are the models trained?
        reading: We use 32-bit floats.
        why: The paper does not say.
        switch: precision
      - question: What is the ensemble?
        reading: It is the average of the last five or the last ten epochs' checkpoints, whichever validates better.
        why: The appendix describes averaging.
        switch: save_every
      - question: Which weights do Tables 3, 4, 6 and 7 use?
        reading: They use the best on validation data among the last ten checkpoints and the two averages.
        why: This is the rule in the appendix.
        switch: selections
      - question: Which model do Tables 6 and 7 and Figures 2 and 3 use?
        reading: We use the big one.
        why: No size is named. Table 7 is at the big model's level, although it equals no row of Table 2.
        switch: the study's recipe
      - question: Which model is trained on WMT17?
        reading: It is the base model, for 150,000 updates of 393,000 tokens.
        why: >-
          The text and Table 9 say base, while the caption of Table 3 says big. That budget is several hundred epochs,
          and we keep it as printed.
        switch: max_updates
      - question: Which values of λᵣ were tried?
        reading: We try 0.1, 0.3, 0.5, 0.7 and 0.9.
        why: The text lists none.
        switch: the study's sweep
      - question: Is NIST's BLEU cased?
        reading: We take it to be uncased, and score both.
        why: The text says uncased, while its signature says cased.
        switch: the dataset's metrics
      - question: Which BLEU is used on WMT14?
        reading: It is tokenised BLEU, without splitting compounds.
        why: The paper does not say. Our Table 3 has both kinds, and SacreBLEU.
        switch: the dataset's metrics
      - question: Which BLEU is used on ASPEC?
        reading: It is SacreBLEU on MeCab's words.
        why: The paper does not say.
        switch: the dataset's metrics
      - question: Which test gives the marks of significance?
        reading: We use a paired bootstrap.
        why: The paper names no test.
      - question: Which gains count where the text and the tables differ?
        reading: Those of the tables count.
        why: For WMT14 En-De the text has 1.04, 0.72 and 0.71, while Table 3 gives 1.05, 0.52 and 0.61.
