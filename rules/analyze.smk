rule evaluate_ensemble:
    """Score the projected and quantized networks."""
    input:
        inputs("evaluation"),
    output:
        SESSION.pattern("evaluation"),
    log:
        "<logs>/evaluate_ensemble/{digest}.log",
    conda:
        "../envs/cpu.yaml"
    resources:
        mem_mb=memory("evaluation"),
        runtime=minutes("evaluation"),
    params:
        request=request("evaluation"),
        package_root=PACKAGE_ROOT,
    script:
        "../scripts/run_job.py"


rule estimate_mi:
    """Estimate what the weights reveal about each training point, with a control."""
    input:
        inputs("information"),
    output:
        SESSION.pattern("information"),
    log:
        "<logs>/estimate_mi/{digest}.log",
    conda:
        environment("information")
    resources:
        **SESSION.gpu_resources("information"),
        mem_mb=memory("information"),
        runtime=minutes("information"),
    params:
        request=request("information"),
        package_root=PACKAGE_ROOT,
    script:
        "../scripts/run_job.py"


rule aggregate_bounds:
    """Compute the risks, the bounds and their intervals."""
    input:
        inputs("tables"),
    output:
        SESSION.pattern("tables"),
    log:
        "<logs>/aggregate_bounds/{digest}.log",
    conda:
        "../envs/cpu.yaml"
    resources:
        mem_mb=memory("tables"),
        runtime=minutes("tables"),
    params:
        request=request("tables"),
        package_root=PACKAGE_ROOT,
    script:
        "../scripts/run_job.py"


rule plot_figures:
    """Draw the figures."""
    input:
        inputs("figures"),
    output:
        SESSION.pattern("figures"),
    log:
        "<logs>/plot_figures/{digest}.log",
    conda:
        "../envs/cpu.yaml"
    resources:
        mem_mb=memory("figures"),
        runtime=minutes("figures"),
    params:
        request=request("figures"),
        package_root=PACKAGE_ROOT,
    script:
        "../scripts/run_job.py"
