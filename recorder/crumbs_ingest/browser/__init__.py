"""The script that records in a page, and the door for what it sends."""
