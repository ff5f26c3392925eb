rule evaluate_ensemble:
    """Score the projected and quantized networks. Only a long job asks for a GPU."""
    input:
        dataset=stored("dataset"),
        features=stored("features"),
        ensemble=stored("ensemble"),
    output:
        SESSION.pattern("evaluation"),
    log:
        "<logs>/evaluate_ensemble/{digest}.log",
    conda:
        environment
    resources:
        **GPU_RESOURCES,
        mem_mb=memory,
        runtime=minutes,
    params:
        **JOB_PARAMS,
    message:
        "Scoring the models of experiment {params.title}\nrule {rule}: {params.details}"
    script:
        "../scripts/run_job.py"


rule estimate_mi:
    """Estimate what the weights reveal about each training point, with a control."""
    input:
        dataset=stored("dataset"),
        features=stored("features"),
        ensembles=stored("ensemble"),
    output:
        SESSION.pattern("information"),
    log:
        "<logs>/estimate_mi/{digest}.log",
    conda:
        environment
    resources:
        **GPU_RESOURCES,
        mem_mb=memory,
        runtime=minutes,
    params:
        **JOB_PARAMS,
    message:
        "Estimating information for experiment {params.title}\nrule {rule}: {params.details}"
    script:
        "../scripts/run_job.py"


rule aggregate_bounds:
    """Compute the risks, the bounds and their intervals."""
    input:
        subgroups=stored("dataset"),
        ensembles=stored("ensemble"),
        evaluations=stored("evaluation"),
        estimates=stored("information"),
    output:
        SESSION.pattern("tables"),
    log:
        "<logs>/aggregate_bounds/{digest}.log",
    conda:
        "../envs/cpu.yaml"
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        **JOB_PARAMS,
    message:
        "Computing the risks and bounds of experiment {params.title}\nrule {rule}: {params.details}"
    script:
        "../scripts/run_job.py"


rule plot_figures:
    """Draw the figures."""
    input:
        tables=stored("tables"),
    output:
        SESSION.pattern("figures"),
    log:
        "<logs>/plot_figures/{digest}.log",
    conda:
        "../envs/cpu.yaml"
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        **JOB_PARAMS,
    message:
        "Drawing the figures of experiment {params.title}\nrule {rule}: {params.details}"
    script:
        "../scripts/run_job.py"
