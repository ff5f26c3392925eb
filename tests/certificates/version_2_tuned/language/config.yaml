# Written by `slicebound tune`. Run a copy with `slicebound run --configfile config.yaml`.
seed: 0
experiments:
  tuned:
    data:
      name: table
      path: "/example/train.csv"
      sampling: all
      text: text
      test_path: "/example/test.csv"
      task: language
    model:
      name: pretrained
      model: "/example/base"
    d: 128
    train:
      learning_rate: 0.13
      steps: 30
      batch_size: 16
      quantizer:
        levels: 3
        range: auto
        nonzero: 8
      threads: 1
    certificate:
      delta: 0.05
      options: 1048576
      holdout_options: 1
