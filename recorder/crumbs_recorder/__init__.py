"""Record what a program does."""
