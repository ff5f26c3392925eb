"""Small numerical kernels, compiled for this processor and these shapes when first called."""
