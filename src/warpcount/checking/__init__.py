"""Finds races, stray accesses, reads of unwritten memory and misused barriers in the launches that the engine runs."""
