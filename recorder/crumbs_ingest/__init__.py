"""Everything that turns input into stored events. The whole package is private."""
