"""The records under results/, and the hashes and locks of their folders."""
