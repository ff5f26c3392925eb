"""Fine-tune a pretrained transformer in a slice of its biases."""
