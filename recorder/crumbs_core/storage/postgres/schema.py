"""The tables, all in the schema `crumbs`, and how a database gets them.

Recorded text is kept as `bytea`, which holds any character and sorts alike in every locale. Times are microseconds.
The tables that grow with the events have no foreign keys, whose checks would cost as much as the rows.
"""

from typing import Any

from psycopg import Connection
from psycopg.errors import InsufficientPrivilege

from crumbs_core.errors import StoreError

LONG = 300_000_000
"""Five minutes. No chunk spans more, and the few bundles that do have an index of their own."""

_LOCK = int.from_bytes(b"crumbs")

_FIRST = f"""
CREATE TABLE crumbs.version(number integer NOT NULL);
INSERT INTO crumbs.version VALUES (0);

CREATE TABLE crumbs.projects(
    number integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    key text NOT NULL,
    created timestamptz NOT NULL DEFAULT now(),
    retention text,
    pruned_at timestamptz
);
CREATE TABLE crumbs.tokens(
    id text COLLATE "C" PRIMARY KEY,
    digest bytea NOT NULL UNIQUE,
    project integer NOT NULL REFERENCES crumbs.projects ON DELETE CASCADE,
    scope text NOT NULL,
    name text NOT NULL DEFAULT '',
    created timestamptz NOT NULL DEFAULT now(),
    revoked timestamptz
);

CREATE SEQUENCE crumbs.bundle_numbers;
CREATE TABLE crumbs.bundles(
    number bigint PRIMARY KEY,
    events bigint NOT NULL,
    line_bytes bigint NOT NULL,
    size bigint NOT NULL, -- of the lines and the attachments, before compression
    started bigint NOT NULL,
    ended bigint NOT NULL,
    failed_at double precision,
    person bigint,
    project integer NOT NULL,
    is_rerun boolean NOT NULL,
    is_damaged boolean NOT NULL,
    id text COLLATE "C" NOT NULL,
    head text NOT NULL,
    last_time text NOT NULL,
    status text COLLATE "C" NOT NULL,
    signature bytea,
    code_path bytea,
    labels bytea[] NOT NULL,
    overview bytea NOT NULL,
    entries bytea, -- NULL once they have moved to the table of that name
    UNIQUE (id, project)
);
CREATE INDEX bundles_by_start ON crumbs.bundles(project, started);
CREATE INDEX bundles_by_status ON crumbs.bundles(project, status, started) WHERE status <> 'ok';
CREATE INDEX bundles_by_failure ON crumbs.bundles(project, failed_at) WHERE failed_at IS NOT NULL;
CREATE INDEX bundles_by_signature ON crumbs.bundles(signature, started) WHERE signature IS NOT NULL;
CREATE INDEX bundles_by_person ON crumbs.bundles(signature, person) WHERE signature IS NOT NULL AND person IS NOT NULL;
CREATE INDEX bundles_by_code_path ON crumbs.bundles(code_path, started) WHERE code_path IS NOT NULL;
CREATE INDEX bundles_by_label ON crumbs.bundles USING gin(labels) WITH (gin_pending_list_limit = 128);
CREATE INDEX long_bundles ON crumbs.bundles(project, ended) WHERE ended - started > {LONG};
CREATE INDEX damaged_bundles ON crumbs.bundles(project) WHERE is_damaged;

CREATE TABLE crumbs.chunks(
    bundle bigint NOT NULL,
    seq bigint NOT NULL, -- of its first line
    oldest bigint NOT NULL,
    newest bigint NOT NULL,
    project integer NOT NULL,
    times bytea NOT NULL,
    terms tsvector NOT NULL,
    lines bytea NOT NULL,
    finished integer[], -- the places of the starts whose work has ended since, which match no search
    PRIMARY KEY (bundle, seq)
);
ALTER TABLE crumbs.chunks ALTER lines SET STORAGE EXTERNAL, ALTER terms SET STORAGE MAIN;
CREATE INDEX chunks_by_time ON crumbs.chunks(project, newest);
CREATE INDEX chunks_by_term ON crumbs.chunks USING gin(terms) WITH (gin_pending_list_limit = 1024);

CREATE TABLE crumbs.entries(bundle bigint, digest bigint, PRIMARY KEY (bundle, digest));
CREATE TABLE crumbs.starts(
    bundle bigint, digest bigint, chunk bigint NOT NULL, place integer NOT NULL, PRIMARY KEY (bundle, digest)
);
CREATE TABLE crumbs.keys(
    digest bigint NOT NULL, ts double precision NOT NULL, bundle bigint NOT NULL, seq bigint NOT NULL
);
CREATE INDEX keys_by_digest ON crumbs.keys(digest, ts);
CREATE INDEX keys_by_bundle ON crumbs.keys(bundle);
CREATE TABLE crumbs.attachments(
    bundle bigint, sha256 text COLLATE "C", content bytea NOT NULL, PRIMARY KEY (bundle, sha256)
);
ALTER TABLE crumbs.attachments ALTER content SET STORAGE EXTERNAL;
CREATE TABLE crumbs.tallies(
    label bytea,
    status text COLLATE "C",
    slot integer,
    bundles bigint NOT NULL,
    oldest bigint NOT NULL,
    newest bigint NOT NULL,
    PRIMARY KEY (label, status, slot)
) WITH (fillfactor = 70);

CREATE TABLE crumbs.unsealed(
    id bigint GENERATED ALWAYS AS IDENTITY,
    project integer NOT NULL,
    op text NOT NULL,
    bundle text COLLATE "C" NOT NULL,
    events bigint NOT NULL,
    head text NOT NULL,
    PRIMARY KEY (project, id)
);
CREATE TABLE crumbs.ledger(
    project integer, number bigint, lines bytea NOT NULL, head text NOT NULL, PRIMARY KEY (project, number)
);
CREATE TABLE crumbs.removed(project integer, bundle text COLLATE "C", op text NOT NULL, PRIMARY KEY (project, bundle));
CREATE TABLE crumbs.receipts(
    project integer, bundle text COLLATE "C", entry bytea NOT NULL, PRIMARY KEY (project, bundle)
);
CREATE TABLE crumbs.excerpts(
    project integer,
    subject text COLLATE "C",
    bundle text COLLATE "C",
    lines bytea NOT NULL,
    PRIMARY KEY (project, subject, bundle)
);
CREATE INDEX excerpts_by_bundle ON crumbs.excerpts(project, bundle);

-- The planner's samples of these would outlive a forgotten bundle.
ALTER TABLE crumbs.bundles ALTER overview SET STATISTICS 0;
ALTER TABLE crumbs.chunks ALTER lines SET STATISTICS 0;
ALTER TABLE crumbs.attachments ALTER content SET STATISTICS 0;
ALTER TABLE crumbs.receipts ALTER entry SET STATISTICS 0;
ALTER TABLE crumbs.excerpts ALTER lines SET STATISTICS 0;
"""

MIGRATIONS = [_FIRST]
"""A released migration never changes. A new format of lines needs one too, if only to stop older servers."""


def migrate(connection: Connection[Any], name: str) -> None:
    """Bring the tables up to date, in the caller's transaction. Raises `StoreError` if they are a later release's."""
    if _version(connection, name) == len(MIGRATIONS):
        return
    # A transaction's lock, because a pooler does not keep a session.
    connection.execute("SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0")
    connection.execute("SELECT pg_advisory_xact_lock(%s)", (_LOCK,))
    # IF NOT EXISTS would need the right to create a schema even where an administrator has made it.
    if not connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'crumbs'").fetchall():
        try:
            connection.execute("CREATE SCHEMA crumbs")
        except InsufficientPrivilege:
            raise StoreError(
                f"The user may not create the schema `crumbs` in the database {name}. "
                "Have its owner run `CREATE SCHEMA crumbs AUTHORIZATION name_of_the_user` there."
            ) from None
    for migration in MIGRATIONS[_version(connection, name) :]:
        connection.execute(migration)
    connection.execute("UPDATE crumbs.version SET number = %s", (len(MIGRATIONS),))


def check_version(version: int, name: str) -> None:
    if version > len(MIGRATIONS):
        raise StoreError(
            f"The database {name} has version {version} of Crumbs' tables, and this Crumbs knows version "
            f"{len(MIGRATIONS)}. Upgrade Crumbs."
        )


def _version(connection: Connection[Any], name: str) -> int:
    if not connection.execute("SELECT 1 FROM pg_tables WHERE (schemaname, tablename) = ('crumbs', 'version')").rowcount:
        return 0
    [(version,)] = connection.execute("SELECT number FROM crumbs.version")
    check_version(version, name)
    return int(version)
