"""One module or folder for each learner that the registry names."""
