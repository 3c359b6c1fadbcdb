# What each paper claims, in a form that can be tested. docs/verdicts.md has the keys and the rule.
# The margins of the claims that something makes no difference are ours: the papers name none.

funmt:
  overall:
    text: FUNMT beats the Transformer, on average over its six corpora
    where: Tables 2 to 4
    study: [funmt_iwslt14, funmt_aspec, funmt_nist_big, funmt_wmt14_en_de, funmt_wmt14_en_fr, funmt_wmt17]
    system: funmt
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
    {text: "FUNMT beats Transformer-base on NIST, as single checkpoints", where: Table 2, study: funmt_nist_base, system: funmt, selection: best, above: 0, claimed: 1.27}
  nist_base_averaged:
    {text: "FUNMT beats Transformer-base on NIST, with averaged checkpoints", where: Table 2, study: funmt_nist_base, system: funmt, selection: averaged, above: 0, claimed: 1.32}
  nist_big_single:
    {text: "FUNMT beats Transformer-big on NIST, as single checkpoints", where: Table 2, study: funmt_nist_big, system: funmt, selection: best, above: 0, claimed: 1.59}
  nist_big_averaged:
    {text: "FUNMT beats Transformer-big on NIST, with averaged checkpoints", where: Table 2, study: funmt_nist_big, system: funmt, selection: averaged, above: 0, claimed: 1.39}
  wmt14_en_de:
    {text: FUNMT beats the Transformer on WMT14 En-De, where: Table 3, study: funmt_wmt14_en_de, system: funmt, above: 0, claimed: 1.05}
  wmt14_en_fr:
    {text: FUNMT beats the Transformer on WMT14 En-Fr, where: Table 3, study: funmt_wmt14_en_fr, system: funmt, above: 0, claimed: 0.30}
  wmt17_en_de:
    {text: FUNMT beats the Transformer on WMT17 En-De, where: Table 3, study: funmt_wmt17, system: funmt, above: 0, claimed: 1.04}
  long_sentences:
    {text: FUNMT gains most on long sentences, where: Figure 3, study: funmt_nist_big, measure: long_sentences, system: funmt, above: 0}
  lambda_r:
    text: lambda_r = 0.5 is best
    where: Figure 2
    study: funmt_nist_lambda
    system: funmt-lambda_r-0.5
    against_sweep: true
    test_set: valid
    above: 0
  k:
    {text: k hardly matters, where: Table 7, study: funmt_nist_layers, system: [funmt_k4, funmt_k5], against: funmt, above: -0.5, below: 0.5, claimed: -0.06}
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
    {text: Agreement gains more on NIST than a second decoder alone, where: control, study: funmt_nist_controls, system: funmt, against: funmt_reverse_only, above: 0}
  detached_iwslt14:
    {text: FUNMT beats the Transformer on IWSLT14 with its reverse side detached, where: control, study: funmt_iwslt14_controls, system: funmt_detached, above: 0}
  detached_nist:
    {text: FUNMT beats the Transformer on NIST with its reverse side detached, where: control, study: funmt_nist_controls, system: funmt_detached, above: 0}

# Tables II and III are probably in a character score, so their gains have no `claimed` in BLEU.
parallel_attention:
  iwslt_en_de:
    {text: AAPA-5 beats the Transformer on IWSLT En-De, where: Table II, study: parallel_iwslt16_en_de, system: aapa5, above: 0}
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
    {text: AAPA trains faster than a stack of as many layers, where: Abstract, study: parallel_iwslt16_en_de, measure: training_speed, system: aapa5, above: 0}
  fewer_branches_faster:
    {text: AAPA-2 trains faster than the Transformer, where: Table II, study: parallel_iwslt16_en_de, measure: training_speed, system: aapa2, above: 0, claimed: 15.1}
  lower_loss:
    {text: AAPA-5 has the lower validation loss over its epochs, where: Figure 3, study: parallel_curves, measure: validation_loss, system: aapa5, below: 0}
  branches_differ:
    {text: Heads of different branches differ more than those of one branch, where: Figure 5, study: parallel_curves, measure: branch_contrast, system: aapa5, above: 0}
  final_layer_flat:
    {text: The final layer's attention is flatter than the branches', where: Figure 6, study: parallel_curves, measure: final_flatness, system: aapa5, above: 0}
  equal_size:
    {text: AAPA-2 beats a stack of equal size, where: control, study: parallel_controls, system: aapa2, against: stack3, above: 0}
  apa:
    {text: APA-6 beats a stack of equal size, where: control, study: parallel_controls, system: apa6, above: 0}
  converged:
    {text: AAPA-5 still beats the Transformer when both are trained to convergence, where: control, study: parallel_converged, system: aapa5, above: 0}
