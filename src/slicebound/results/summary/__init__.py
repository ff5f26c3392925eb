"""What a run says of an experiment, on the screen and in summary.txt."""
