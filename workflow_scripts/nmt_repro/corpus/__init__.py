"""From raw text to subwords."""
