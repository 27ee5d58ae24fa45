"""From a line of code to the recorded edit that wrote it: matched by content, and anchored on git history."""
