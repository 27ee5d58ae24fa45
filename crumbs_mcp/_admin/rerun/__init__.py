"""Runs a recorded request or test again, and says whether it is fixed. The bundle may come from a stranger."""
