"""The process that tries the user's data and code for the planner."""
