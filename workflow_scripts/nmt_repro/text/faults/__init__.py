"""Finds text that would give a wrong model or a wrong score."""
