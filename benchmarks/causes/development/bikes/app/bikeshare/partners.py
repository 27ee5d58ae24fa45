import os

import requests

BASE_URL = os.environ["PARTNER_URL"]


def forecast(zone):
    response = requests.get(f"{BASE_URL}/weather/v1/forecast", params={"zone": zone}, timeout=5)
    response.raise_for_status()
    return response.json()


def charge(rider_id, amount_cents):
    order = {"account": rider_id, "amount_cents": amount_cents}
    requests.post(f"{BASE_URL}/pay/v1/charges", json=order, timeout=10).raise_for_status()
