# A study on your own corpus. Name your files below, then run:
#
#   COMMAND
#
# Paths are relative to the working folder. A tutorial, and every key, are in
# DOCS

run: [mine]

datasets:
  my_corpus:
    languages: [de, en] # source, target. Codes such as deu and deu_Latn do too

    # UTF-8 with one sentence on each line, plain or as .gz, .bz2, .xz or .zst.
    train: {source: train.de, target: train.en}
    # Or one table, with its columns by heading or by number:
    # train: {tsv: pairs.tsv, columns: [german, english]}
    # A .tmx or .jsonl file needs no more than its name.

    # Sets that you do not give are held out of the training text.
    # valid: {source: valid.de, target: valid.en}
    # test:
    #   news: {source: news.de, target: news.en} # or a list of references

    # bpe_merges: 8000 # about 32000 for millions of pairs
    # tokenizer: none # if the text is tokenised already, so that no metric tokenises it again

# Your own variants, as differences from a built-in system. List them in the study too.
# systems:
#   funmt_gentle: {extends: funmt, lambda_r: 0.3}
#   regularised: {extends: transformer, recipe: {dropout: 0.3}}

# Your own model size and budget. Name it as the study's recipe.
# recipes:
#   longer: {extends: cpu, max_updates: 12000, gpu: true}

studies:
  mine:
    datasets: [my_corpus]
    # smoke takes seconds and only tries the set-up. cpu suits some 30,000 pairs.
    recipe: smoke
    systems: [transformer, funmt, aapa2]
    baseline: transformer
    seeds: [1] # three or more, before you cite a difference
    # tune: {lr: [2e-3, 4e-3, 8e-3]} # the same grid for every system, on validation data
