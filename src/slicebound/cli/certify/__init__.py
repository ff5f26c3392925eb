"""`slicebound certify`, which needs no config."""
