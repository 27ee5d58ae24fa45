"""One module for each kind of evidence. Each has a function `find`, which takes a `Contrast`."""
