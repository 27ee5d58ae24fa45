from fastapi import FastAPI

from . import inverters, members, sites

app = FastAPI()
for module in (inverters, members, sites):
    app.include_router(module.router)
