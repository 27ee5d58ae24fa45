"""Text for an agent: recorded values set off from our own words, within a token budget."""
