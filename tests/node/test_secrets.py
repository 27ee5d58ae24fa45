"""Secrets that a program loads after it has started."""

import os
from pathlib import Path

from tests.support.node import run_node

SOURCE = """
process.loadEnvFile("../.env"); process.loadEnvFile(".env.local");
const values = ["DB_PASSWORD", "STRIPE_KEY", "JWT_SECRET", "REGION"].map((name) => process.env[name]);
values.push(new URL(process.env.DATABASE_URL).password);
console.log("using", ...values);
process[Symbol.for("crumbs")].bundle("job", () => { throw new Error(values.join(" ")); });
"""


def test_the_secrets_of_env_files_are_masked_without_their_names(project):
    Path(".git").mkdir(exist_ok=True)
    Path("api").mkdir()
    Path(".env").write_text('DB_PASSWORD=walnut001 # old\nexport STRIPE_KEY="walnut002"\nREGION=eu-west-1\n')
    Path(".env.example").write_text("DB_PASSWORD=eu-west-1\n")
    os.mkfifo(".env.vault")
    Path("api/.env.local").write_text("JWT_SECRET='walnut#003'\r\nDATABASE_URL=postgres://app:walnut004@db/shop\r\n")
    Path("api/app.cjs").write_text(SOURCE)
    recording = run_node(".", "sh", "-c", "cd api; node app.cjs", status=1)
    assert recording.stdout.count("walnut") == 4
    stored = str(recording.events())
    assert "walnut" not in stored and "using <secret> <secret> <secret> eu-west-1 <secret>" in stored
