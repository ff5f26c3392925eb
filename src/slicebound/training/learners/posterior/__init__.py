"""The learner that draws its weights from a learned Gaussian."""
