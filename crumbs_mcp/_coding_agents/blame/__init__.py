"""Finds the recorded edit that wrote a line of code: git finds the change, and the content finds the edit."""
