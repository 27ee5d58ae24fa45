from datetime import date

from flask import Blueprint, abort, request
from sqlalchemy import select

from .models import Clinic, Dog, Vaccination, find, session
from .support import ask_vet

routes = Blueprint("dogs", __name__)

REQUIRED_VACCINES = {"rabies", "parvo"}
ADULT_KG = {"collie": 19, "beagle": 11, "whippet": 13, "boxer": 29, "poodle": 22}


@routes.post("/dogs")
def register():
    body = request.json
    if "breed" not in body or "weight_kg" not in body:
        abort(422, "breed and weight_kg are required")
    care = body.get("care") or {"feeding": {"grams": 200, "meals": 2}, "walks": 2}
    dog = Dog(breed=body["breed"], weight_kg=body["weight_kg"], notes=body.get("notes"), care=care)
    session.add(dog)
    session.commit()
    return {"id": dog.id}, 201


@routes.patch("/dogs/<int:dog_id>/care")
def change_care(dog_id):
    dog = find(Dog, dog_id)
    dog.care = dog.care | request.json
    session.commit()
    return {"id": dog.id, "saved": True}


@routes.get("/dogs/<int:dog_id>/feeding-card")
def feeding_card(dog_id):
    dog = find(Dog, dog_id)
    feeding = dog.care["feeding"]
    return {"breed": dog.breed, "meals": feeding["meals"], "per_meal": round(feeding["grams"] / feeding["meals"])}


@routes.post("/dogs/<int:dog_id>/medicines")
def add_medicine(dog_id):
    dog = find(Dog, dog_id)
    drug = request.json["drug"]
    dose = round(ask_vet(f"/formulary/{drug}")["mg_per_kg"] * dog.weight_kg)
    dog.care = dog.care | {"medicines": dog.care.get("medicines", {}) | {drug: dose}}
    session.commit()
    return {"care": dog.care}, 201


@routes.get("/dogs/<int:dog_id>/insurance")
def insurance(dog_id):
    cover = ask_vet(f"/cover/{find(Dog, dog_id).id}")["cover"]
    if cover is None:
        return {"insured": False}
    return {"insured": True, "renews_in": date.fromisoformat(cover["ends"]).year, "tier": cover["tier"]}


@routes.post("/clinics")
def add_clinic():
    clinic = Clinic(licence=request.json["licence"])
    session.add(clinic)
    session.commit()
    return {"id": clinic.id}, 201


@routes.delete("/clinics/<int:clinic_id>")
def remove_clinic(clinic_id):
    session.delete(find(Clinic, clinic_id))
    session.commit()
    return "", 204


@routes.post("/dogs/<int:dog_id>/vaccinations")
def add_vaccination(dog_id):
    session.add(Vaccination(dog_id=dog_id, clinic_id=request.json["clinic_id"], vaccine=request.json["vaccine"]))
    session.commit()
    return {"saved": True}, 201


@routes.get("/dogs/<int:dog_id>/clearance")
def clearance(dog_id):
    given = session.scalars(select(Vaccination).filter_by(dog_id=find(Dog, dog_id).id))
    missing = sorted(REQUIRED_VACCINES - {each.vaccine for each in given})
    return {"cleared": not missing, "missing": missing}


@routes.post("/growth-estimates")
def estimate_growth():
    adult_kg = 0
    for part in request.json["ancestry"].split(","):
        breed, percent = part.split(":")
        adult_kg += ADULT_KG.get(breed.strip(), 20) * int(percent) / 100
    return {"adult_kg": round(adult_kg, 1)}
