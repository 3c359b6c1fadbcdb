"""Training and decoding: the only stage that imports torch or fairseq."""
