"""Gives the frames of built JavaScript their places in the source, from the files of the project."""
