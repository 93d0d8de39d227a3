"""What each command does, as a Python function that gives its result."""
