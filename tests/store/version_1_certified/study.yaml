experiments:
  holdout:
    data:
      name: table
      path: rows.csv
      target: kind
      sampling: all
    model:
      name: mlp
      hidden: []
    d: full
    train:
      epochs: 60
      learning_rate: 0.05
    certificate:
      options: 1
      holdout: 0.4
  holdout_test:
    data:
      name: table
      path: rows.csv
      target: kind
      sampling: all
      test_path: test.csv
    model:
      name: mlp
      hidden: []
    d: full
    train:
      epochs: 60
      learning_rate: 0.05
    certificate:
      options: 1
      holdout: 0.2
  occam:
    data:
      name: table
      path: rows.csv
      target: kind
      sampling: all
      reserve: 0.2
    model:
      name: mlp
      hidden: []
    d: 4
    train:
      epochs: 60
      learning_rate: 0.05
    certificate:
      options: 1
    quantize:
      levels: 9
      range: 4
  pac_bayes:
    data:
      name: table
      path: rows.csv
      target: kind
      sampling: all
      reserve: 0.2
    model:
      name: mlp
      hidden: []
    d: full
    train:
      epochs: 60
      posterior: {}
    certificate:
      options: 1
  codes:
    data:
      name: table
      path: codes.csv
      target: code
      sampling: all
      categorical:
      - code
      - ward
    model:
      name: mlp
      hidden: []
    d: full
    train:
      epochs: 60
      learning_rate: 0.05
    certificate:
      options: 1
      holdout: 0.4
  quotes:
    data:
      name: table
      path: quotes.tsv
      target: kind
      sampling: all
    model:
      name: mlp
      hidden: []
    d: full
    train:
      epochs: 60
      learning_rate: 0.05
    certificate:
      options: 1
      holdout: 0.4
  spaces:
    data:
      name: table
      path: spaces.tsv
      target: 0
      sampling: all
      header: false
    model:
      name: mlp
      hidden: []
    d: full
    train:
      epochs: 60
      learning_rate: 0.05
    certificate:
      options: 1
      holdout: 0.4
  waits:
    data:
      name: table
      path: waits.parquet
      target: kind
      sampling: all
    model:
      name: mlp
      hidden: []
    d: full
    train:
      epochs: 60
      learning_rate: 0.05
    certificate:
      options: 1
      holdout: 0.4
