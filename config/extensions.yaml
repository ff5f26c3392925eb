# yaml-language-server: $schema=schema.json
# What the paper derives and does not run: regression, rate-distortion and quantization.
experiments:
  regression:
    data: {name: linear_regression, dim: 20, sigma: 1.0}
    d: [2, 5, 10, 20]
    n: [20, 100] # At n = d every leverage is 1, and the bounds are infinite.
    num_projections: 20
    runs_per_projection: 500
    estimators: exact

  rate_distortion:
    data: iris
    d: 10
    n: 100
    num_projections: 3
    runs_per_projection: 200
    train: {penalty: [1, 10, 100, 1000]}

  quantization:
    data: iris
    d: [10, 20]
    n: 100
    num_projections: 3
    runs_per_projection: 200
    estimators: []
    quantize: {levels: [8, 16, 32, 64, 128], range: auto}
    # Ten settings here, and room for the ranges that were tried before this one.
    certificate: {delta: 0.05, options: 100}
