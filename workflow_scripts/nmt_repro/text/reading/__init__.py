"""Reads parallel text in its formats. Nothing is unpacked, so no archive can write anywhere."""
