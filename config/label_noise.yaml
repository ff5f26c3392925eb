# yaml-language-server: $schema=schema.json
# One learner on ever noisier labels. The results are in docs/data-files.md.
experiments:
  noise_0: &wine
    data: {name: wine, label_noise: 0}
    model: {name: mlp, hidden: [32]}
    d: 40
    n: 100
    num_projections: 3
    runs_per_projection: 100
    train: {posterior: {}}

  noise_10: {<<: *wine, data: {name: wine, label_noise: 0.1}}
  noise_30: {<<: *wine, data: {name: wine, label_noise: 0.3}}
  noise_100: {<<: *wine, data: {name: wine, label_noise: 1}}
