"""What the Snakefile and its scripts call: start a run, run one job, publish the results."""
