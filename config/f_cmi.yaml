# yaml-language-server: $schema=schema.json
# f-CMI on MNIST, 4 against 9, at the sizes of Harutyunyan et al. (2021).
# docs/paper.md says how to make the data file, and compares the results.
experiments:
  f_cmi:
    data: {name: arrays, path: resources/mnist_4_9.npz, sampling: supersample}
    model: {name: convnet, channels: [8, 16], kernel: 3, pool: 7}
    d: full
    n: [75, 250]
    num_projections: 5 # Each has a supersample of its own.
    runs_per_projection: 30
    projection: {offset: true} # The runs of one supersample start from the same weights.
    train: {epochs: 30, batch_size: 32, learning_rate: 0.01}
    estimators: []
