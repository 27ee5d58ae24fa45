"""Numbered lines, of an imported log or of a command's output: which of them say why it failed."""
