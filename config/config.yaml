# yaml-language-server: $schema=schema.json
# A quick tour at reduced size. Every key is described in docs/configuration.md.
seed: 0
device: auto
store: store

experiments:
  # The paper's 4-100-100-3 network, trained in the ordinary way. The code length of its predictions
  # gives a valid bound, and the default estimator and MINE give estimates.
  iris:
    data: {name: iris}
    model: {name: mlp, hidden: [100, 100]}
    d: [5, 10, 20, 50]
    n: [50, 100]
    num_projections: 3
    runs_per_projection: 200
    train: {epochs: 200, batch_size: 64, learning_rate: 0.1}
    estimators: [crossfit, {name: mine, indices: 4}]
    figures:
      risk_bound_vs_d: {kind: risk_bound_vs_d, estimators: crossfit}

  # Networks drawn from a learned Gaussian, for which the paper's bound is valid.
  posterior:
    data: {name: iris, standardize: true}
    model: {name: mlp, hidden: [16, 16]}
    d: [10, 20]
    n: 100
    num_projections: 4
    runs_per_projection: 200
    train: {posterior: {}}

  # Here the information is known, so an estimator can be held against the truth.
  gaussian:
    data: {name: gaussian_mean, dim: 20, sigma: 1.0}
    model: {name: mean}
    d: [2, 20]
    n: 50
    num_projections: 3
    runs_per_projection: 500
    estimators: [exact, crossfit]

  logistic:
    data: {name: two_gaussians, dim: 20}
    model: {name: logistic}
    d: 10
    n: [50, 100]
    num_projections: 3
    runs_per_projection: 200
    estimators: [crossfit]
