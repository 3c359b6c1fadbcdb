"""Faster ways to compute what the models and fairseq define. None changes a result beyond rounding.

The exception is dropout on the CPU, which draws other masks at the same rate. A module that a
method has changed runs as it is written, and plain.py tells which those are.
"""
