import os

import httpx

TAX_SCHEME = os.environ.get("TAX_SCHEME", "domestic")

http = httpx.Client(base_url=os.environ["PARTNER_URL"], timeout=10)


def exchange_rate(currency):
    return http.get(f"/fx/v1/rates/{currency}", timeout=1.5).raise_for_status().json()["rate"]


def tax_percent():
    return http.get("/tax/v2/rate", params={"scheme": TAX_SCHEME}).raise_for_status().json()["percent"]


def debit(number, amount_cents):
    return http.post("/bank/v1/debits", json={"invoice": number, "amount_cents": amount_cents}).is_success


def index_label(project_id, label):
    http.post("/search/v1/terms", json={"project": project_id, "term": label}).raise_for_status()
