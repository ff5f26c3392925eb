"""One module for each rule, with a plain function `run(settings, context) -> arrays`."""
