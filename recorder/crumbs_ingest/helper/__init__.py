"""The process that parses, redacts and stores what a recorder sends. `recorder/spec/README.md` is its contract."""
