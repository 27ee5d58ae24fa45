import os

RATE_LIMIT_CALLS = 100
RATE_LIMIT_WINDOW = int(os.environ.get("RATE_LIMIT_WINDOW", "60"))
