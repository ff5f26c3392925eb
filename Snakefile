# slicebound: generalization bounds for models trained in random subspaces.
#
# Every computed file is <store>/<stage>/<digest>.h5, named by all that decides its content.
# The tables and figures of each experiment are then copied to results/<experiment>/.

from snakemake.utils import min_version

from slicebound.pipeline.session import Session, default_config

min_version("9.27")

# Snakemake merges configs, so the default experiments would otherwise run beside the user's.
if "experiments" not in config:

    configfile: default_config(workflow)


SESSION = Session(config, workflow)


# Cluster jobs read the plan that the submitting process made, whatever the config says by then.
envvars:
    SESSION.variable,


report: "report/workflow.rst"


wildcard_constraints:
    digest="[0-9a-f]{24}",


include: "rules/common.smk"
include: "rules/train.smk"
include: "rules/analyze.smk"
include: "rules/publish.smk"


rule all:
    """Bring every results folder up to date, and print a summary.

    It has no output, so it always runs: a readable output could go stale without Snakemake seeing.
    """
    default_target: True
    input:
        figures=every("figures"),
        reports=report_folders(),
        deleted=deleted_files,
    log:
        "<logs>/publish.log",
    localrule: True
    conda:
        "envs/cpu.yaml"
    params:
        **PUBLISHING_PARAMS,
    message:
        "Summarizing the results\nrule {rule}: log {log}"
    script:
        "scripts/publish.py"
