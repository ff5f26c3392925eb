# yaml-language-server: $schema=schema.json
# The posterior learner's defaults on other networks and tables, and the upper bound where the truth
# is known. See docs/posterior.md.
experiments:
  iris_linear: &iris
    data: {name: iris, standardize: true}
    model: {name: mlp, hidden: []}
    d: 15
    n: 100
    num_projections: 5
    runs_per_projection: 200
    train: {posterior: {}}
    estimators: variational
  iris_linear_wide_prior: {<<: *iris, train: {posterior: {prior_scale: 2.5}}}
  iris_one_layer: {<<: *iris, model: {name: mlp, hidden: [16]}, d: 20}
  iris_diagonal: {<<: *iris, model: {name: mlp, hidden: [16, 16]}, d: 20, train: {posterior: {covariance: diagonal}}}
  wine_one_layer: {<<: *iris, data: wine, model: {name: mlp, hidden: [32]}, d: 30}
  breast_cancer_one_layer: {<<: *iris, data: breast_cancer, model: {name: mlp, hidden: [32]}, d: 20}

  # The paper's network, which is the default model.
  iris_raw: &wide {<<: *iris, data: iris, model: mlp, d: 20, runs_per_projection: 100}
  wine: {<<: *wide, data: wine}
  breast_cancer: {<<: *wide, data: breast_cancer}
  wine_ends: {<<: *wide, data: wine, model: {name: mlp, hidden: [32]}, d: [5, 200], num_projections: 2}
  wine_ordinary:
    {<<: *wide, data: wine, model: {name: mlp, hidden: [32]}, d: 5, num_projections: 2, projection: {offset: true}, train: {}, estimators: []}

  # I(W′; S) is 0.243 nats for each dimension here, and 0.813 in the next.
  noisy_mean: &mean
    data: {name: gaussian_mean, dim: 80, sigma: 1.5}
    model: {name: mean, noise: 0.3}
    d: [2, 20, 80]
    n: 40
    num_projections: 4
    runs_per_projection: 500
    estimators: [variational, {name: exact, indices: 1}]
  less_noisy_mean:
    <<: *mean
    data: {name: gaussian_mean, dim: 20, sigma: 1.0}
    model: {name: mean, noise: 0.035}
    d: [1, 8, 20]
    n: 200
