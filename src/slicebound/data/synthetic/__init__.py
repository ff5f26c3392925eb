"""Data that is generated, by a formula or by the user's sampler."""
