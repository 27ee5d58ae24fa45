"""Seeded bugs in ordinary web apps: does one answer hold both the symptom and the cause?

    python -m benchmarks.causes [--set NAME] [--only SUBSTRING] [--tools LIST] [--keep DIR] [--rescore DIR] [--show]

Each app's scenarios run once per tool, in a fresh git repository, and the tool's answer for each buggy request is
searched for the facts that the scenario expects. The facts are model-labelled, and fixed before any analysis sees them.

Writing a set
-------------
A set is a folder beside this file, with a folder per app:

    SET/APP/app/           the app, copied into a scratch repository; it knows nothing of any tool
    SET/APP/scenarios.py   defines `suite`
    SET/tickets.toml       for each app and bug, a ticket in a customer's words, which must find the bug's bundle

The app runs in its repository, where it keeps its database (`*.db*` is ignored by git). It must serve requests
concurrently and log uncaught exceptions to stderr. `$PARTNER_URL` is the address of the mock third party.
A Node app has a package.json, whose packages are installed for it, and its suite has `program="node"`.

    from benchmarks.causes import NULL, Suite, near, route

    suite = Suite(serve="-m flask --app depot run --port {port}", setup="-m depot.schema")  # arguments to Python

    @suite.bug("nulled", symptom=["TypeError"], cause=[near("shelves", NULL), route("PUT /depots/*")])
    def shelves_cleared(run):
        for n in range(1, 13):
            run.ok(f"GET /depots/{n}/space")                 # a passing run: asserts 2xx, returns the JSON reply
        run.probe("GET /depots/13/space")                    # a healthy request: any finding is a false alarm
        run.ok("PUT /depots/4", {"label": "North"})          # the cause
        run.buggy("GET /depots/4/space", status=500)         # the request that is scored; one per bug

    @suite.healthy
    def ordinary_traffic(run):
        run.probe("GET /depots/99/space", status=404)

Scenarios run in the order of their definition, against one process and one database, but each must also work alone.
Leave those that commit until last, because commits stay. Assert on a 2xx reply that its value is really wrong.

    run.ok / probe / buggy(request, body=None, status=, headers=, label=)   see `Run`
    run.partner.reply(path, body, status=200, delay=0, times=None)          what the third party answers
    run.partner.during(path, action)        run `action` while the app waits for that call: a real race
    run.commit(subject, path, old, new)     edit one file and commit it; with `old=""`, append to it or create it
    run.restart(NAME="value")               load the commits; the variables last until the next restart

The kinds are those in `KINDS`. `symptom` and `cause` list facts that must all appear; `innocent` lists facts, such as
the subjects of unrelated commits, that forfeit the cause if any appears. A fact is a substring, a compiled regular
expression, or what `either`, `near`, `route` and `labelled` make of those; case is ignored. `NULL`, `NO_ROWS`,
`ROLLBACK`, `SAME` and `DURATION` cover the usual ways to say those things. Rest facts on names and values that a
recording could hold, never on one tool's wording, on personal data or secrets, or on ids that other scenarios shift.
"""

from .facts import DURATION, NO_ROWS, NULL, ROLLBACK, SAME, either, labelled, near, route
from .run import Run
from .suite import KINDS, Suite

__all__ = [
    "DURATION",
    "KINDS",
    "NO_ROWS",
    "NULL",
    "ROLLBACK",
    "SAME",
    "Run",
    "Suite",
    "either",
    "labelled",
    "near",
    "route",
]
