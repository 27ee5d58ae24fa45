"""What a run did, which a summary tells with or without findings."""
