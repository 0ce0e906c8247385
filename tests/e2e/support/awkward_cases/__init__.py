"""Kernels that a careless batch would change.

In a source, "$" is the head of the function to call, and "@" is where the case's header is
included, if not at the top. Each case has a header of its own, and so a batch of its own.
"""
