"""One file per detector, with a function `detect(case)` that yields findings."""
