# yaml-language-server: $schema=schema.json
# A regression, with a valid bound on its risk. The results are in docs/data-files.md.
experiments:
  diabetes:
    data: diabetes
    model: {name: mlp, hidden: [16]}
    d: [10, 30]
    n: 300
    num_projections: 3
    runs_per_projection: 100
    train: {posterior: {}}
