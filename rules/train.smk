rule prepare_data:
    """Read a table once, and store it as arrays."""
    output:
        SESSION.pattern("dataset"),
    log:
        "<logs>/prepare_data/{digest}.log",
    conda:
        "../envs/cpu.yaml"
    resources:
        mem_mb=memory("dataset"),
        runtime=minutes("dataset"),
    params:
        request=request("dataset"),
        package_root=PACKAGE_ROOT,
    script:
        "../scripts/run_job.py"


rule sample_projection:
    """Draw a block of D×d projections with orthonormal columns."""
    output:
        SESSION.pattern("projection"),
    log:
        "<logs>/sample_projection/{digest}.log",
    conda:
        "../envs/cpu.yaml"
    resources:
        mem_mb=memory("projection"),
        runtime=minutes("projection"),
    params:
        request=request("projection"),
        package_root=PACKAGE_ROOT,
    script:
        "../scripts/run_job.py"


rule train_ensemble:
    """Train up to 500 runs for each projection of a block. Only networks ask for a GPU."""
    input:
        inputs("ensemble"),
    output:
        SESSION.pattern("ensemble"),
    log:
        "<logs>/train_ensemble/{digest}.log",
    conda:
        environment("ensemble")
    threads: thread_count("ensemble")
    resources:
        **SESSION.gpu_resources("ensemble"),
        mem_mb=memory("ensemble"),
        runtime=minutes("ensemble"),
    params:
        request=request("ensemble"),
        package_root=PACKAGE_ROOT,
    script:
        "../scripts/run_job.py"
