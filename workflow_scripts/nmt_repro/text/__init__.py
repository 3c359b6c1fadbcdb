"""From files to lines, words and subwords, and the metrics on them."""
