# yaml-language-server: $schema=schema.json
# Every estimator, held against what is known of the truth. The results are in docs/trust.md.
experiments:
  calibration_gaussian: &gaussian
    data: {name: gaussian_mean, dim: 20, sigma: 1.0}
    d: [2, 20]
    n: [20, 200]
    num_projections: 4
    runs_per_projection: 500
    estimators:
      - exact
      - crossfit
      - {name: ksg, indices: 2}
      - {name: mine, indices: 2}
      - {name: mine, indices: 2, label: mine_held_out, holdout: 0.5}
      - {name: mine, indices: 2, label: mine_careful, holdout: 0.5, patience: 10, moving_average: 0.99}

  calibration_scaled:
    <<: *gaussian
    data: {name: gaussian_mean, dim: 20, sigma: 1000}
    d: 10
    n: 50
    estimators: [exact, crossfit]

  calibration_unequal:
    <<: *gaussian
    data: {name: gaussian_mean, dim: 10, sigma: [1, 1, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2]}
    d: [5, 10]
    n: 100
    estimators: [exact, crossfit]

  # With n at least 50d, the information is close to d/(2n).
  calibration_logistic:
    data: two_gaussians
    d: [2, 10]
    n: 500
    num_projections: 4
    runs_per_projection: 500

  # The truth is unknown here, and only bracketed. config/paper.yaml shares these seeds.
  calibration_iris:
    data: iris
    d: [10, 50]
    n: 100
    num_projections: 2
    runs_per_projection: 500
    estimators:
      - crossfit
      - {name: ksg, indices: 2}
      - {name: mine, indices: 2}
      - {name: mine, indices: 2, label: mine_held_out, holdout: 0.5}
      - {name: mine, indices: 2, label: mine_careful, holdout: 0.5, patience: 10, moving_average: 0.99}
