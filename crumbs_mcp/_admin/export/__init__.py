"""Evidence on its way to a ticket or a link, and back into a question."""
