"""All that knows Snakemake: one invocation's session, and the adapter."""
