"""The user's own torch module: building it, examining it, and running many copies."""
