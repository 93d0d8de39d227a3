"""`compare`: builds, measures and ranks the versions of a kernel."""
