"""One function per question. Each returns a typed result whose `text` fits the budget; the faces only present it."""
