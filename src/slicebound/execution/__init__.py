"""Running jobs: the runner, launching the workflow, the warm server, and progress."""
