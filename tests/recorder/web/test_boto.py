"""boto3 against moto's server."""

import subprocess
import sys

import pytest

from tests.support.processes import free_port, recorded, wait_for
from tests.support.redis import listens
from tests.support.stores import everything_on_disk, stored

PROGRAM = """
import io, sys, boto3, botocore.config
def client(service, endpoint=sys.argv[1]):
    keys = {"aws_access_key_id": "dummy" + "-id", "aws_secret_access_key": "dummy" + "-key"}
    once = botocore.config.Config(retries={"max_attempts": 0})
    return boto3.client(service, "us-east-1", endpoint_url=endpoint, config=once, **keys)
with crumbs.bundle("export"):
    s3, sent = client("s3"), set()
    s3.meta.events.register("before-send", lambda request, **more: sent.update(map(str.lower, request.headers)))
    s3.create_bucket(Bucket="reports")
    s3.upload_fileobj(io.BytesIO(b"a,b"), "reports", "may.csv")
    assert s3.get_object(Bucket="reports", Key="may.csv")["Body"].read() == b"a,b"
    assert not any("trace" in header for header in sent)
    for failing in (s3, client("s3", sys.argv[2])):
        try:
            failing.get_object(Bucket="reports", Key="june.csv")
        except Exception:
            pass
    vault = client("secretsmanager")
    vault.create_secret(Name="mail", SecretString="correct" + "horse")
    vault.get_secret_value(SecretId="mail")
    print(*client("sts").get_session_token()["Credentials"].values(), sep="\\n")
with crumbs.bundle("more"):
    vault.create_secret(Name="db", SecretString='{"engine": "mariadb-ish", "pw2": "battery' + 'staple"}')
    crumbs.log("log", "connect", {"message": "mariadb-ish with battery" + "staple"})
    s3.put_object(Bucket="reports", Key="key.txt", Body=b"file" + b"words")
with crumbs.bundle("start"):
    vault.create_secret(Name="pay", SecretString="walnut" + "-bread")
crumbs.flush()
with crumbs.bundle("later"):
    crumbs.log("log", "pay", {"message": "refused walnut" + "-bread"})
    values = {":a": {"S": "gold"}, ":b": {"S": "open" + "sesame"}}
    update = {"TableName": "users", "Key": {"id": {"S": "1"}}, "UpdateExpression": "SET tier = :a, #f = :b"}
    update.update(ExpressionAttributeNames={"#f": "password"}, ExpressionAttributeValues=values)
    try:
        client("dynamodb").transact_write_items(TransactItems=[{"Update": update}])
    except Exception:
        pass
"""


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: listens(port))
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def test_a_call_has_its_parameters_and_its_result_or_error_and_no_credential(store, library, endpoint):
    *credentials, _ = recorded(PROGRAM, endpoint, f"http://127.0.0.1:{free_port()}").stdout.splitlines()
    *calls, _, _, _, write = stored(store, "http.client")
    values = write["data"]["request_body"]["TransactItems"][0]["Update"]["ExpressionAttributeValues"]
    assert values == {":a for tier": {"S": "gold"}, ":b for password": {"S": "<secret>"}}
    assert "mariadb-ish with <secret>" in [event["data"].get("message") for event in stored(store, "log")]
    assert [(call["name"], call["data"].get("status_code"), call["status"]) for call in calls] == [
        *(("s3.CreateBucket", 200, "ok"), ("s3.PutObject", 200, "ok"), ("s3.GetObject", 200, "ok")),
        *(("s3.GetObject", 404, "ok"), ("s3.GetObject", None, "error"), ("secretsmanager.CreateSecret", 200, "ok")),
        *(("secretsmanager.GetSecretValue", 200, "ok"), ("sts.GetSessionToken", 200, "ok")),
    ]
    assert len({call["cid"] for call in calls}) == 1
    found, missing = calls[2]["data"], calls[3]["data"]
    assert found["request_body"] == {"Bucket": "reports", "Key": "may.csv"}
    assert found["response_body"]["ContentLength"] == 3
    assert "NoSuchKey" in missing["error"]
    disk = everything_on_disk(store).decode("latin-1")
    assert [word for word in ("dummy-id", "dummy-key", "correcthorse", "AWS4-HMAC", *credentials) if word in disk] == []
    assert "filewords" not in disk and '"Body":"<9 bytes>"' in disk and "walnut-bread" not in disk
    text = library.summary(calls[0]["cid"]).text
    assert "Called s3.GetObject with" in text
