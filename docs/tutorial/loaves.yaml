experiments:
  loaves:
    data: {name: table, path: loaves.csv, target: outcome, drop: batch}
    model: {name: custom, factory: "model.py:network"}
    d: [5, 20]
    n: 60
    num_projections: 3
    runs_per_projection: 200
    train: {epochs: 60, learning_rate: 0.1}
