# Loaded by itself, and it overrides --profile, so it holds nothing about executors or GPUs.

# Digests in the file names decide what is recomputed.
rerun-triggers: [mtime]
scheduler: greedy
# slicebound locks the store and writes atomically, so a killed run needs no --unlock.
nolock: true
ignore-incomplete: true
