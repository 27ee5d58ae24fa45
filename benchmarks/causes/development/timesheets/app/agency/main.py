from fastapi import FastAPI

from . import clients, entries, invoices, projects
from .models import Base, engine

Base.metadata.create_all(engine)

app = FastAPI(title="Timesheets")
for module in (clients, entries, invoices, projects):
    app.include_router(module.router)
