"""How a stage is started, and what it is told."""
