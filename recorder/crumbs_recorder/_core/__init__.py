"""What every integration records with: spans and events, stack frames, and values marked as sensitive."""
