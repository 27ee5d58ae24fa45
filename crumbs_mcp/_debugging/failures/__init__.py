"""What failed outright: exceptions, tests, requests and disconnects."""
