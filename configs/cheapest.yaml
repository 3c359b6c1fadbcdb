# ./reproduce funmt_paper --configfile configs/cheapest.yaml
#
# The cheapest real test of each paper: its IWSLT claims, with the controls that go with them.
papers:
  funmt: {extends: funmt, claims: [iwslt14, agreement_iwslt14, detached_iwslt14]}
  parallel_attention: {extends: parallel_attention, claims: [iwslt_en_de, two_branches, equal_size]}
