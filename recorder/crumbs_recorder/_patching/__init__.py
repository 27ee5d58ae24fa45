"""Puts our code in the way of a library's calls without changing what they do: import hook, wrappers and the guard."""
