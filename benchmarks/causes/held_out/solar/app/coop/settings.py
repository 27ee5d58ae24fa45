import os

PARTNER_URL = os.environ["PARTNER_URL"]
GRID_LOSS_SHARE = float(os.environ.get("GRID_LOSS_SHARE", "0.04"))
