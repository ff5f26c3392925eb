"""The posterior learner for a linear model, in the principal axes of its inputs."""
