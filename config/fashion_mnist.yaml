# yaml-language-server: $schema=schema.json
# A certificate on a network's true error. docs/paper.md says how to get the data.
experiments:
  fashion_mnist:
    data: {name: idx, path: resources/fashion-mnist, sampling: all, center: 0.25, scale: 0.25}
    model: {name: convnet, channels: 16, kernel: 5, pool: 7}
    d: 1000
    projection: {kind: haar, offset: true}
    train:
      epochs: 30
      batch_size: 256
      learning_rate: 0.03
      schedule: cosine
      weight_decay: 0.0002 # Keeps w′ small, so that the fitted grid is fine.
      quantizer: {levels: 7, range: auto, epochs: 20}
    # These settings were chosen after seeing the data. The manual counts the grid they come from.
    certificate: {delta: 0.05, options: 2_000_000_000_000}
