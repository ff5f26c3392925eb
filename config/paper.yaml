# yaml-language-server: $schema=schema.json
# The experiments of Nadjahi et al. (ICML 2023 workshop) at full size: `make paper`.
# "Ours" marks a choice that the paper leaves open. crossfit is ours throughout.
seed: 0

experiments:
  paper_gaussian:
    data: {name: gaussian_mean, dim: 20, sigma: 1.0}
    model: {name: mean}
    d: [2, 5, 10, 15, 20]
    n: 200
    num_projections: 4 # Ours: the paper draws 100, and all give the same information.
    runs_per_projection: 500 # Ours.
    estimators: [exact, crossfit]
    figures:
      figure1_sliced_and_unsliced: {kind: sliced_and_unsliced, estimators: exact, y_scale: log}
      figure1_gaussian_mean: {kind: bound_vs_d, estimators: exact}

  paper_logistic:
    # Ours: the law of the data, the ridge, both grids and the two indices.
    data: {name: two_gaussians, dim: 20, mean: 1.0, sigma: 2.0}
    model: {name: logistic, ridge: 0.001}
    d: [2, 5, 10, 20]
    n: [50, 100, 200, 400]
    num_projections: 50
    runs_per_projection: 500
    estimators:
      - {name: mine, indices: 2}
      - {name: ksg, indices: 2}
      - {name: crossfit, num_projections: 10}
    figures:
      figure2_logistic_mine: {kind: bound_vs_n, estimators: [mine, crossfit], y_scale: log}
      figure4_errors_and_bound: {kind: risk_and_bound, estimators: [mine, crossfit], y_scale: log}
      # Ours: the paper reports no bound from KSG.
      figure4_logistic_ksg: {kind: bound_vs_n, estimators: [ksg, crossfit]}

  paper_iris:
    data: {name: iris} # Ours: raw features, drawn with replacement.
    model: {name: mlp, hidden: [100, 100]} # Ours: ReLU, cross-entropy and the starting point.
    d: [5, 10, 15, 20, 50, 100]
    n: 100 # Ours.
    num_projections: 20
    runs_per_projection: 500
    train: {epochs: 200, batch_size: 64, learning_rate: 0.1}
    estimators: [{name: mine, indices: all}, crossfit]
    figures:
      figure3_iris: {kind: bound_and_accuracy}
      # Ours: the valid bound on the test error, beside the estimate.
      figure3_iris_risk: {kind: risk_bound_vs_d, estimators: crossfit}
