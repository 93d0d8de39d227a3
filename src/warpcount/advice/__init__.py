"""Finds a kernel's avoidable costs, words them, and ranks them by what the timing model gains without each."""
