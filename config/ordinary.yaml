# yaml-language-server: $schema=schema.json
# Valid bounds for networks that are trained in the ordinary way: see docs/posterior.md.
experiments:
  # The paper's network and recipe, bounded by the code length of its predictions.
  iris_ordinary: &iris
    data: iris
    model: {name: mlp, hidden: [100, 100]}
    d: 20
    n: 100
    num_projections: 8
    runs_per_projection: 200
    estimators: []

  # A table that is too long for that code, and a surrogate that is not hurt by its length.
  breast_cancer_ordinary:
    {<<: *iris, data: breast_cancer, model: {name: mlp, hidden: [32]}, surrogate: {}}
