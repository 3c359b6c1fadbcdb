# ./reproduce funmt_paper --configfile configs/cheapest.yaml
#
# The cheapest real test of each paper: its IWSLT claims, with the controls that go with them.
papers:
  funmt:
    claims: [iwslt14, equal_compute_iwslt14, twin_iwslt14, agreement_iwslt14, detached_iwslt14]
  parallel_attention:
    claims: [iwslt_en_de, character_score, two_branches, equal_size, equal_depth]
