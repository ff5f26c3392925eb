"""From the store to the results folder: tables, figures, summaries, manifests and archives."""
