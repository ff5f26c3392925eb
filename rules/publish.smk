rule ensembles:
    """Train, and stop there."""
    input:
        lambda wildcards: stored(SESSION.names("ensemble")),
    localrule: True


rule export_report:
    """Unpack the figures and tables for `snakemake --report`."""
    input:
        reported,
    output:
        report(
            directory(SCRATCH / "report" / "{experiment}" / "{digest}"),
            patterns=["{name}.{suffix,png|csv}"],
            caption="../report/caption.rst",
            category="{experiment}",
            labels={"item": "{name}.{suffix}"},
        ),
    log:
        "<logs>/export_report/{experiment}-{digest}.log",
    localrule: True
    conda:
        "../envs/cpu.yaml"
    params:
        package_root=PACKAGE_ROOT,
    script:
        "../scripts/export_report.py"
