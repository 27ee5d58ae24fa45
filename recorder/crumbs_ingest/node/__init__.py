"""The Node recorder as it ships. Its source is in `recorder/node`."""
