"""Publish one experiment, and unpack its tables and figures for the report."""

import sys
from pathlib import Path

sys.path.append(snakemake.params.package_root)
from slicebound.results.publish import export, withdraw_partial

export(
    snakemake.params.snapshot,
    snakemake.wildcards.experiment,
    snakemake.params.results,
    list(snakemake.input),
    snakemake.output[0],
    snakemake.log[0],
)
withdraw_partial(Path(snakemake.params.results), snakemake.wildcards.experiment)
