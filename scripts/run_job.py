"""Compute one artifact of the store."""

import sys

sys.path.append(snakemake.params.package_root)
from slicebound.execution.runner import run_job

run_job(snakemake.params.request, snakemake.log[0], int(snakemake.resources.get("local_gpus", 0)))
