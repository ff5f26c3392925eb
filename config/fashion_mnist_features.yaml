# yaml-language-server: $schema=schema.json
# A certificate from the training set alone. docs/paper.md says how to get the data.
experiments:
  fashion_mnist_features:
    data: {name: idx, path: resources/fashion-mnist, sampling: all}
    features: {name: gabor, asymmetry: 0.4}
    model: {name: mlp, hidden: []}
    d: full
    train:
      posterior: {covariance: principal}
      epochs: 100
    # These settings were chosen after seeing the data. The manual counts the grid they come from.
    certificate: {delta: 0.05, options: 40_000_000_000_000_000, holdout_options: 10}
