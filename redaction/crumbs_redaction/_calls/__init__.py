"""Masks the arguments, results and variables of function calls."""
