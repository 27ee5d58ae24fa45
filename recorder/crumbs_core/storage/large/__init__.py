"""Loads a part of a large bundle. One pass over it makes a survey, which each kind of store keeps."""
