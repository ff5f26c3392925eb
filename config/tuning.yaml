# yaml-language-server: $schema=schema.json
# How much does a fine-tuned transformer reveal about its training rows? See docs/tuning.md.
# It downloads the model, and needs the extra [transformers]. A language model wrote and labeled
# the 60 made-up reviews.
experiments:
  reviews:
    data: {name: table, path: config/reviews.csv, text: review, target: verdict}
    model:
      name: pretrained
      model: distilbert/distilbert-base-uncased
      prompt: "{text} It was {mask}."
      words: {liked: great, disliked: terrible}
    d: [4, 64]
    n: 16
    num_projections: 2
    runs_per_projection: 40
    train: {epochs: 4, batch_size: 8, learning_rate: 1.0}
