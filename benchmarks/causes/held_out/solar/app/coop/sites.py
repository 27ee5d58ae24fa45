import functools

import httpx
from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from . import settings
from .store import one, transaction

router = APIRouter()
weather = httpx.AsyncClient(base_url=settings.PARTNER_URL)

BASE_PENCE = 15
YIELD_BY_SECTOR = [0.55, 0.62, 0.8, 0.95, 1.0, 0.95, 0.8, 0.62]  # north first, clockwise


class Site(BaseModel):
    ref: str
    region: str
    peak_kw: float = Field(gt=0)
    bonus_pence: int | None = None


class Roof(BaseModel):
    bearing: int = Field(ge=0, lt=360)
    panels: int


class Survey(BaseModel):
    roofs: list[Roof]


def load_site(ref):
    return one("SELECT * FROM sites WHERE ref = ?", ref, missing="unknown site")


@functools.lru_cache(maxsize=512)
def certificate_details(ref):
    return one("SELECT ref, peak_kw, stage FROM sites WHERE ref = ?", ref, missing="unknown site")


@router.post("/sites", status_code=201)
def add_site(site: Site):
    with transaction() as db:
        db.execute(
            "INSERT INTO sites (ref, region, peak_kw, bonus_pence) VALUES (:ref, :region, :peak_kw, :bonus_pence)",
            site.model_dump(),
        )
    return site


@router.post("/installer/sync")
def sync(sites: list[Site]):
    with transaction() as db:
        db.executemany(
            "INSERT INTO sites (ref, region, peak_kw, bonus_pence) VALUES (:ref, :region, :peak_kw, :bonus_pence) "
            "ON CONFLICT (ref) DO UPDATE SET peak_kw = excluded.peak_kw, bonus_pence = excluded.bonus_pence",
            [site.model_dump() for site in sites],
        )
    return {"synced": len(sites)}


@router.get("/sites/{ref}/rate")
def rate(ref: str):
    return {"ref": ref, "pence_per_kwh": BASE_PENCE + (load_site(ref)["bonus_pence"] or 0)}


@router.post("/sites/{ref}/commission")
def commission(ref: str):
    load_site(ref)
    with transaction() as db:
        db.execute("UPDATE sites SET stage = 'generating' WHERE ref = ?", (ref,))
    return {"ref": ref}


@router.get("/sites/{ref}/certificate")
def certificate(ref: str):
    details = certificate_details(ref)
    if details["stage"] != "generating":
        raise HTTPException(409, {"problem": "no certificate yet", "stage": details["stage"]})
    return details


@router.get("/sites/{ref}/forecast")
async def forecast(ref: str):
    site = load_site(ref)
    response = await weather.get("/sunshine", params={"region": site["region"]})
    return {"ref": ref, "expected_kwh": round(site["peak_kw"] * sum(response.json().get("hours", [])), 1)}


@router.get("/sites/{ref}/export")
def export(ref: str, generated_kwh: float):
    load_site(ref)
    return {"ref": ref, "credited_kwh": round(generated_kwh * (1 - settings.GRID_LOSS_SHARE), 1)}


@router.post("/surveys")
async def assess(survey: Survey):
    yearly_kwh = 0
    for roof in survey.roofs:
        sector = round(roof.bearing / 45)
        yearly_kwh += roof.panels * 380 * YIELD_BY_SECTOR[sector]
    return {"yearly_kwh": round(yearly_kwh)}
