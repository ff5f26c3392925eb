"""Fill the results folders, and print the summary."""

import sys
from pathlib import Path

sys.path.append(snakemake.params.package_root)
from slicebound.results.publish import publish_all, withdraw_partial

publish_all(snakemake.params.snapshot, snakemake.params.results, snakemake.log[0])
for name in snakemake.params.experiments:
    withdraw_partial(Path(snakemake.params.results), name)
