"""From translations to per-sentence statistics, and from those to scores."""
