"""What a person saw in the page, and what they reported."""
