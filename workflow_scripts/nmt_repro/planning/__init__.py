"""From a config to runs, their texts and their costs."""
