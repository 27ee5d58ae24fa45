"""One file per part of a summary below its findings, with a function `sections(case, findings)` that yields them."""
