"""A Flask application with a database and a model. It traces if it is given a rate."""

import sys

import flask
import sentry_sdk.logger
import sqlalchemy
import werkzeug.test
from sentry_sdk.integrations.flask import FlaskIntegration
from sentry_sdk.integrations.sqlalchemy import SqlalchemyIntegration

integrations = [FlaskIntegration(), SqlalchemyIntegration()]
if sys.argv[1:]:  # the model's client takes long to load
    import openai
    from sentry_sdk.integrations.openai import OpenAIIntegration

    integrations.append(OpenAIIntegration())

sentry_sdk.init(
    traces_sample_rate=float(sys.argv[1]) if sys.argv[1:] else None,
    release="shop@1.4.0",
    environment="staging",
    server_name="web-1",
    data_collection={},
    auto_enabling_integrations=False,
    integrations=integrations,
)
database = sqlalchemy.create_engine("sqlite://")
app = flask.Flask("shop")


@app.post("/orders/<int:number>")
def pay(number):
    sentry_sdk.set_user({"id": "u7", "email": "ada@lovelace.dev"})
    code = flask.request.json["coupon"]
    sentry_sdk.logger.info("coupon {code}", code=code)
    with database.connect() as connection:
        row = connection.execute(sqlalchemy.text("SELECT 10 AS percent WHERE :code = 'TEN'"), {"code": code}).first()
    return {"percent": row.percent}


@app.get("/advice")
def advise():
    messages, chat = [{"role": "user", "content": "Is it raining?"}], openai.OpenAI().chat.completions
    asked = chat.create(model="m-1", messages=messages).choices[0].message
    result = {"role": "tool", "tool_call_id": asked.tool_calls[0].id, "content": "rain"}
    return chat.create(model="m-1", messages=[*messages, asked.model_dump(exclude_none=True), result]).to_dict()


client = werkzeug.test.Client(app, use_cookies=False)
headers = {"cookie": "sid=Qx4marmalade27", "x-forwarded-for": "84.12.99.7"}
for place, coupon in enumerate(["TEN"] * 5 + ["GONE"]):
    client.post(f"/orders/{place}", json={"coupon": coupon, "password": "Zz9plantain31"}, headers=headers).close()
if sys.argv[1:]:
    client.get("/advice").close()
for given in ("one", None):
    try:
        int(given)
    except (ValueError, TypeError):
        sentry_sdk.get_current_scope().add_attachment(bytes=b"Kk2attached55", filename="notes.txt")
        sentry_sdk.capture_exception()
sentry_sdk.flush(60)
