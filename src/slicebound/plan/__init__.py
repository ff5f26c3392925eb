"""From a config to its jobs: their recipes, their digests and what they cost."""
