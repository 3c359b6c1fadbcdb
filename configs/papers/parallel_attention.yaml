# The Parallel Attention paper at its own settings. docs/papers.md describes the keys of a paper.
# A study that extends another follows it to any dataset or recipe that you give that one.

recipes:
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

studies:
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
  parallel_controls:
    {extends: parallel_iwslt16_en_de, systems: [transformer, apa6, stack3, aapa2, stack2, aapa5]}
  parallel_converged: {extends: parallel_curves, recipe: parallel_converged}

papers:
  parallel_attention:
    title: Parallel Attention Mechanisms in Neural Machine Translation
    short_title: Parallel Attention
    citation: By Julian Richard Medina and Jugal Kalita.
    summary: >-
      The encoder's layers read the source side by side, and not one after the other. APA adds up
      these branches, AAPA passes their sum through one more layer, and ACPA does so with their
      concatenation. AAPA-5 has five branches.
    studies:
      - parallel_iwslt16_en_de
      - parallel_iwslt16_en_fr
      - parallel_wmt14
      - parallel_wmt16
      - parallel_curves
      - parallel_controls
      - parallel_converged
    seeds: [1, 2, 3]
    also: [ted_branches_long, ted_branches_short, iwslt14_sample_controls, multi30k]
    calibrations:
      - {study: calibration_multi30k, test_set: test2016, score: 41.02, source: Wu et al. (2021)}
      - {study: calibration, test_set: test, score: 35.02, source: fairseq's IWSLT14 recipe}

    # Tables II and III are probably in a character score, so their gains have no size in BLEU.
    claims:
      iwslt_en_de:
        {text: AAPA-5 beats the Transformer on IWSLT En-De, where: Table II, study: parallel_iwslt16_en_de, system: aapa5, above: 0}
      character_score:
        {text: AAPA-5 gains over nine points of the paper's own score on IWSLT En-De, where: Table II, study: parallel_iwslt16_en_de, system: aapa5, metric: sentence_char_bleu, above: 0, claimed: 9.48}
      iwslt_en_fr:
        {text: AAPA-5 beats the Transformer on IWSLT En-Fr, where: Table II, study: parallel_iwslt16_en_fr, system: aapa5, above: 0}
      two_branches:
        {text: Even AAPA-2 beats the Transformer on IWSLT En-De, where: Table II, study: parallel_iwslt16_en_de, system: aapa2, above: 0}
      acpa:
        {text: ACPA beats the Transformer on IWSLT En-Fr, where: Table II, study: parallel_iwslt16_en_fr, system: acpa5, above: 0}
      wmt14:
        {text: AAPA-5 beats the Transformer on WMT14 En-De, where: Table III, study: parallel_wmt14, system: aapa5, above: 0}
      wmt14_all:
        {text: All parallel models beat the Transformer on WMT14 En-De, where: Section V, study: parallel_wmt14, system: [aapa5, aapa4, aapa3, aapa2, acpa5], above: 0}
      wmt14_large:
        {text: AAPA-7 beats the large Transformer on WMT14 En-De, where: Table III, study: parallel_wmt14, system: aapa7_large, against: transformer_large, above: 0}
      wmt16:
        {text: AAPA is comparable to the large Transformer on WMT16 En-De, where: Table IV, study: parallel_wmt16, system: [aapa3, aapa2], against: transformer_large, test_set: newstest2014, above: -0.5, claimed: -0.41}
      faster:
        {text: AAPA trains faster than a stack of as many layers, where: Abstract, study: parallel_iwslt16_en_de, measure: training_speed, needs_gpu: true, system: aapa5, above: 0}
      fewer_branches_faster:
        {text: AAPA-2 trains faster than the Transformer, where: Table II, study: parallel_iwslt16_en_de, measure: training_speed, needs_gpu: true, system: aapa2, above: 0, claimed: 15.1}
      lower_loss:
        {text: AAPA-5 has the lower validation loss over its epochs, where: Figure 3, study: parallel_curves, measure: validation_loss, system: aapa5, below: 0}
      branches_differ:
        {text: Heads of different branches differ more than those of one branch, where: Figure 5, study: parallel_curves, measure: branch_contrast, system: aapa5, above: 0}
      final_layer_flat:
        {text: The final layer's attention is flatter than the branches', where: Figure 6, study: parallel_curves, measure: final_flatness, system: aapa5, above: 0}
      equal_size:
        {text: AAPA-2 beats a stack of equal size, where: control, study: parallel_controls, system: aapa2, against: stack3, above: 0}
      equal_depth:
        {text: AAPA-5 beats a stack of two that is as deep, where: control, study: parallel_controls, system: aapa5, against: stack2, above: 0}
      apa:
        {text: APA-6 beats a stack of equal size, where: control, study: parallel_controls, system: apa6, above: 0}
      converged:
        {text: AAPA-5 still beats the Transformer when both are trained to convergence, where: control, study: parallel_converged, system: aapa5, above: 0}

    tables:
      table1:
        title: "Table I: Corpora"
        code: parallel_attention.corpora
        needs:
          - {kind: counts, study: parallel_iwslt16_en_de}
          - {kind: counts, study: parallel_iwslt16_en_fr}
          - {kind: counts, study: parallel_wmt14}
      table2:
        title: "Table II: IWSLT En-De and En-Fr"
        caption: &results >-
          SacreBLEU is the result. The paper's scores are probably a sentence-mean character BLEU,
          so they stand beside ours of that kind, and are no pass mark. Its seconds are those of a
          GTX 1070.
        parts:
          - {study: parallel_iwslt16_en_de, quantities: [score, each_seed, sentence_char_bleu]}
          - {study: parallel_iwslt16_en_de, quantities: [parameters, seconds, relative_time]}
          - {study: parallel_iwslt16_en_fr, quantities: [score, each_seed, sentence_char_bleu]}
          - {study: parallel_iwslt16_en_fr, quantities: [parameters, seconds, relative_time]}
      table3:
        title: "Table III: WMT14 En-De"
        caption: *results
        parts:
          - {study: parallel_wmt14, quantities: [score, each_seed, sentence_char_bleu]}
          - {study: parallel_wmt14, quantities: [parameters, seconds, relative_time]}
      table4:
        title: "Table IV: WMT16 En-De"
        caption: >-
          The paper's runs are in Tensor2Tensor, so ours are an analogue. It names no test set, and
          its level suits newstest2014. Its cased scores exceed its uncased ones, which cannot be,
          so its columns are probably swapped. They stand here as printed.
        parts: {study: parallel_wmt16, quantities: [bleu, uncased_bleu]}
      controls:
        title: Controls
        caption: >-
          The paper has no such runs. APA-6 has the parameters of the Transformer, and AAPA-2 those
          of the stack of three. The stack of two is as deep as any AAPA. The longer training tells
          a better model from one that only learns sooner.
        parts:
          - {study: parallel_controls, test_set: average, quantities: [score, gain]}
          - {study: parallel_converged, test_set: average, quantities: [score, gain]}

    figures:
      figure1:
        title: "Figure 1: The Transformer"
        caption: Each sublayer has a residual connection and a LayerNorm.
        code: diagrams.transformer
      figure2:
        title: "Figure 2: The parallel encoders"
        caption: Each branch B, and the final layer, is one encoder layer.
        code: diagrams.parallel_encoders
      figure3:
        title: "Figure 3: Validation loss by epoch"
        caption: Means over seeds, with bars of one SD.
        code: parallel_attention.loss_by_epoch
        needs: {study: parallel_curves}
      figure4:
        title: "Figure 4: Validation BLEU by epoch"
        caption: Up to the last ten epochs. Means over seeds, with bars of one SD.
        code: parallel_attention.bleu_by_epoch
        needs: {study: parallel_curves}
      figure5:
        title: "Figure 5: Attention in every second branch"
        caption: &maps The first seed's AAPA-5, on one validation sentence.
        code: parallel_attention.branch_maps
        needs: &attention {kind: attention, study: parallel_curves, systems: aapa5, first_seed: true}
      figure6:
        title: "Figure 6: Attention in the final layer"
        caption: *maps
        code: parallel_attention.final_maps
        needs: *attention

    # As the paper prints them. It lists WMT En-Fr among its corpora, and does not use it.
    numbers:
      parallel_iwslt16_en_de:
        - {values: {sentences: {train: 197000, tst2014: 628}}}
        - {system: transformer, values: {sentence_char_bleu: {tst2014: 47.57 ± 4.97}, seconds: 8052.19}}
        - {system: aapa5, values: {sentence_char_bleu: {tst2014: 57.05 ± 0.45}, seconds: 8158.26}}
        - {system: aapa4, values: {sentence_char_bleu: {tst2014: 56.22 ± 0.63}, seconds: 7805.73}}
        - {system: aapa3, values: {sentence_char_bleu: {tst2014: 56.68 ± 0.47}, seconds: 7412.81}}
        - {system: aapa2, values: {sentence_char_bleu: {tst2014: 55.94 ± 0.01}, seconds: 6998.18}}
        - {system: acpa5, values: {sentence_char_bleu: {tst2014: 48.67 ± 4.47}, seconds: 8186.77}}
      parallel_iwslt16_en_fr:
        - {values: {sentences: {train: 220000, tst2014: 622}}}
        - {system: transformer, values: {sentence_char_bleu: {tst2014: 56.15 ± 0.42}, seconds: 9480.70}}
        - {system: aapa5, values: {sentence_char_bleu: {tst2014: 63.26 ± 0.43}, seconds: 9596.08}}
        - {system: aapa4, values: {sentence_char_bleu: {tst2014: 62.68 ± 0.25}, seconds: 9114.84}}
        - {system: aapa3, values: {sentence_char_bleu: {tst2014: 62.75 ± 0.35}, seconds: 8686.92}}
        - {system: aapa2, values: {sentence_char_bleu: {tst2014: 61.24 ± 0.53}, seconds: 8228.14}}
        - {system: acpa5, values: {sentence_char_bleu: {tst2014: 62.31 ± 0.21}, seconds: 9710.70}}
      parallel_wmt14:
        - {values: {sentences: {train: 4500000, newstest2014: 3000}}}
        - {system: transformer_large, values: {sentence_char_bleu: {newstest2014: 60.95}, seconds: 168806.61}}
        - {system: aapa7_large, values: {sentence_char_bleu: {newstest2014: 61.98}, seconds: 173163.03}}
        - {system: transformer, values: {sentence_char_bleu: {newstest2014: 61.00}, seconds: 138032.33}}
        - {system: aapa5, values: {sentence_char_bleu: {newstest2014: 62.69}, seconds: 141041.74}}
        - {system: aapa4, values: {sentence_char_bleu: {newstest2014: 62.77}, seconds: 133374.33}}
        - {system: aapa3, values: {sentence_char_bleu: {newstest2014: 62.07}, seconds: 123929.10}}
        - {system: aapa2, values: {sentence_char_bleu: {newstest2014: 62.59}, seconds: 116450.75}}
        - {system: acpa5, values: {sentence_char_bleu: {newstest2014: 60.32}, seconds: 142363.06}}
      parallel_wmt14_en_fr:
        - {values: {sentences: {train: 36000000, newstest2014: 3000}}}
      parallel_wmt16:
        - {system: transformer_large, values: {bleu: {newstest2014: 24.20 ± 0.081}, uncased_bleu: {newstest2014: 23.72 ± 0.005}}}
        - {system: aapa3, values: {bleu: {newstest2014: 23.90 ± 0.04}, uncased_bleu: {newstest2014: 23.406 ± 0.04}}}
        - {system: aapa2, values: {bleu: {newstest2014: 23.794 ± 0.28}, uncased_bleu: {newstest2014: 23.494 ± 0.02}}}

    readings:
      - question: Does the number of branches include the final layer?
        reading: No, it counts the branches alone.
        why: AAPA gives up one of APA's six branches for the final layer, and the paper's best model has five.
        switch: branches
      - question: How deep is a branch?
        reading: It is one encoder layer.
        why: The reported training times allow no more.
        switch: branch_depth
      - question: How are the branches merged?
        reading: They are added up, without scaling.
        why: The paper says so.
        switch: merge
      - question: How does ACPA reduce the concatenated branches?
        reading: It uses one linear map and a ReLU.
        why: The text says so, although a caption says a feed-forward network.
        switch: reducer
      - question: Where is the layer normalisation?
        reading: It is where the recipe puts it for the baseline.
        why: The paper is not clear on this. A pre-norm encoder ends in one normalisation, which bounds APA's sum.
        switch: the recipe's normalize_before
      - question: What are the model and the optimiser?
        reading: >-
          The model has the base size, pre-norm and untied embeddings. Dropout is 0.1, on attention and activations
          too. An update has 12,000 tokens, and the rate rises to 9.9e-4 over 2,000 updates.
        why: >-
          The paper does not state these. Its set-up matches that of The Annotated Transformer point for point, so the
          values are from there.
        switch: the recipe's keys
      - question: What is the KL loss?
        reading: It is label smoothing of 0.1.
        why: The Annotated Transformer smooths labels through a KL loss.
        switch: label_smoothing
      - question: What is the large model?
        reading: It has eight layers on both sides, at the base width.
        why: It takes only 1.22 times as long to train, which is too little for Vaswani's big model.
        switch: the systems transformer_large and aapa7_large
      - question: How many branches has ACPA?
        reading: It has five.
        why: Its training time is that of AAPA-5.
        switch: the system's branches
      - question: What is a BLEU of 47 to 63?
        reading: >-
          We take it to be a mean over sentences of BLEU on characters, and give SacreBLEU beside it as the result.
        why: >-
          The paper describes a mean over sentences, and has about 24 on the same language pair in Table IV. That
          scorer gives 54 to 63 where corpus BLEU is 20 to 25.
        switch: the dataset's metrics
      - question: What is the test set called IWSLT 2014?
        reading: We use all of tst2014, and validate on tst2013.
        why: The training data is that of IWSLT 2016.
        switch: the dataset's test
      - question: What does Table IV measure?
        reading: We train an analogue in fairseq, and test it on newstest2014.
        why: >-
          The paper used Tensor2Tensor and names no test set. Its cased scores exceed its uncased ones, as if the
          columns were swapped.
      - question: When has a model converged, in our control?
        reading: It trains for at most 50 epochs, and stops five epochs after its lowest validation loss.
        why: On a small corpus, a model is long past its best after 50.
        switch: patience
      - question: How often is each training repeated?
        reading: We use three seeds, and show each run and their sample standard deviation.
        why: The paper does not give the number.
        switch: the paper's seeds
      - question: What does it mean that AAPA trains faster?
        reading: >-
          We test two claims: one with as many layers as the baseline, and one with fewer branches.
        why: The abstract promises a gain, but the tables show one only with fewer layers.
