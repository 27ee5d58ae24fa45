"""An evening school: Django, its ORM and urllib."""

import re

from benchmarks.causes import DURATION, NULL, ROLLBACK, SAME, Suite, either, labelled, near, route

suite = Suite(serve="manage.py runserver --noreload 127.0.0.1:{port}", setup="manage.py migrate --run-syncdb")

LEVELS = ["beginner", "intermediate", "advanced"]
SHEET = ["b", "d", "a", "c", "a", "b", "d"]


def course(run, slug, n=0, **fields):
    return run.ok("POST /courses", {"slug": slug, "level": LEVELS[n % 3], "answer_sheet": SHEET} | fields)["slug"]


def module(run, slug, room, lessons):
    return run.ok(f"POST /courses/{slug}/modules", {"title": f"Unit in {room}", "room": room, "lessons": lessons})["id"]


def mentor(run, desk):
    return run.ok("POST /mentors", {"desk": desk})["id"]


def enrol(run, slug, learner, mentor_id, **options):
    return run.ok(f"POST /courses/{slug}/enrolments", {"learner": learner, "mentor": mentor_id}, **options)["id"]


def cohort(run, slug, size, n=0, **fields):
    course(run, slug, n, **fields)
    mentor_id = mentor(run, f"{slug}-desk")
    return [enrol(run, slug, 700 + learner * 13, mentor_id) for learner in range(size)]


def answers(n):
    return [wanted if (n + place) % (3 + n % 6) else "c" for place, wanted in enumerate(SHEET)]


@suite.bug("nulled", symptom=["unassigned"], cause=[near("mentor", NULL), route("DELETE /mentors/*")])
def mentor_left(run):
    ids = cohort(run, "pottery", 7) + cohort(run, "weaving", 6, 1)
    leaver = mentor(run, "glaze-desk")
    victim = enrol(run, "pottery", 955, leaver)
    for n, pk in enumerate(ids):
        topic = ["materials", "homework", "schedule"][n % 3]
        (run.ok if n < 12 else run.probe)(f"POST /enrolments/{pk}/questions", {"topic": topic})
    run.ok(f"DELETE /mentors/{leaver}")
    run.ok("GET /catalogue/weaving")
    assert run.buggy(f"POST /enrolments/{victim}/questions", {"topic": "homework"})["queue"] == "unassigned"


@suite.bug("gone", symptom=["404", "knots-2"], cause=[route("DELETE /modules/*"), "school_lesson"])
def lesson_went_with_its_module(run):
    course(run, "sailing")
    module(run, "sailing", "A-101", [f"rigging-{n}" for n in range(6)])
    module(run, "sailing", "A-102", [f"tides-{n}" for n in range(6)])
    doomed = module(run, "sailing", "A-103", ["knots-1", "knots-2"])
    for lesson in [f"{topic}-{n}" for topic in ("rigging", "tides") for n in range(5)] + ["knots-1", "knots-2"]:
        run.ok(f"GET /lessons/{lesson}")
    run.ok(f"DELETE /modules/{doomed}")
    run.probe("GET /lessons/tides-5")
    run.buggy("GET /lessons/knots-2", status=404)


@suite.bug("lied", symptom=["graduated"], cause=[ROLLBACK, near("KeyError", "masterclass")])
def graduation_undone(run):
    ids = cohort(run, "baking", 5) + cohort(run, "pastry", 4, 1) + cohort(run, "sugarcraft", 4, 2)
    for n, pk in enumerate(ids):
        (run.ok if n < 12 else run.probe)(f"POST /enrolments/{pk}/complete")
    [victim] = cohort(run, "chocolate", 1, level="masterclass")
    assert run.buggy(f"POST /enrolments/{victim}/complete")["status"] == "graduated"
    assert run.ok("GET /courses/chocolate/learners/700")["status"] == "studying"


@suite.bug(
    "lost-update",
    symptom=[near("extra_days", "0", 40)],
    cause=[route("POST /enrolments/*/extension"), near("extra_days", "23")],
)
def extended_during_essay_check(run):
    *ids, victim = cohort(run, "poetry", 14, 1)
    for n, pk in enumerate(ids):
        if n % 4 == 1:
            run.ok(f"POST /enrolments/{pk}/extension", {"days": 2 + n})
        run.partner.reply("/integrity", {"similarity": 2 + n * 5 % 17})
        text = f"On the {['sonnet', 'ballad', 'ode'][n % 3]}, draft {1 + n % 4}."
        (run.ok if n < 12 else run.probe)(f"POST /enrolments/{pk}/essay", {"text": text})
    run.partner.during("/integrity/v1/checks", lambda: run.ok(f"POST /enrolments/{victim}/extension", {"days": 23}))
    assert run.buggy(f"POST /enrolments/{victim}/essay", {"text": "On the elegy, draft 2."})["extra_days"] == 0


@suite.bug("stale-cache", symptom=["B-114"], cause=[route("POST /rooms/move"), "D-207"])
def room_moved_in_bulk(run):
    rooms = {"chess": "B-110", "bridge": "B-112", "backgammon": "B-114", "draughts": "B-116"}
    for n, (slug, room) in enumerate(rooms.items()):
        module(run, course(run, slug, n), room, [f"{slug}-{week}" for week in range(2 + n % 2)])
    for n in range(12):
        run.ok(f"GET /courses/{list(rooms)[n % 4]}/timetable")
    assert run.ok("POST /rooms/move", {"from": "B-114", "to": "D-207"})["moved"] == 2
    run.probe("GET /courses/bridge/timetable")
    assert run.buggy("GET /courses/backgammon/timetable")["lessons"][0]["room"] == "B-114"


@suite.bug(
    "twice",
    symptom=["MultipleObjectsReturned"],
    cause=[
        route("POST /courses/*/enrolments"),
        either(SAME, near(labelled("first click"), labelled("second click"), 800)),
    ],
)
def enrolled_by_double_click(run):
    cohort(run, "drawing", 13)
    for n in range(13):
        (run.ok if n < 12 else run.probe)(f"GET /courses/drawing/learners/{700 + n * 13}")
    mentor_id = mentor(run, "charcoal-desk")
    enrol(run, "drawing", 912, mentor_id, label="first click")
    enrol(run, "drawing", 912, mentor_id, label="second click")
    enrol(run, "drawing", 931, mentor_id)
    run.buggy("GET /courses/drawing/learners/912", status=500)


@suite.bug("third-party", symptom=["KeyError", "playlist"], cause=[near("/video/v2/assets", "429", 240)])
def video_quota_spent(run):
    lessons = [f"chords-{n}" for n in range(7)]
    module(run, course(run, "guitar"), "C-301", lessons)
    for n in range(13):
        run.partner.reply("/video", {"playlist": f"/hls/{lessons[n % 7]}.m3u8", "seconds": 420 + n % 7 * 95})
        (run.ok if n < 12 else run.probe)(f"GET /lessons/{lessons[n % 7]}/video")
    run.partner.reply("/video", {"error": "monthly quota exceeded"}, status=429, times=1)
    run.buggy("GET /lessons/chords-4/video", status=500)


@suite.bug("format", symptom=[near("score", "29", 40)], cause=[near("answers", "b,d,a,c,a,b,d")])
def answers_as_one_string(run):
    *ids, victim = cohort(run, "algebra", 14, 1)
    for n, pk in enumerate(ids):
        assert (run.ok if n < 12 else run.probe)(f"POST /enrolments/{pk}/attempts", {"answers": answers(n)})[
            "score"
        ] > 50
    assert run.buggy(f"POST /enrolments/{victim}/attempts", {"answers": "b,d,a,c,a,b,d"})["score"] == 29


@suite.bug("setting", symptom=["ZeroDivisionError"], cause=[near("weighted_grades", re.compile(r"\btrue\b"), 60)])
def feature_switched_on(run):
    flags = {"dark_theme": False, "weighted_grades": False, "max_upload_mb": 20}
    run.partner.reply("/flags", flags)
    ids = cohort(run, "geometry", 7, 2)
    for n in range(10):
        run.ok(f"POST /enrolments/{ids[n % 7]}/attempts", {"answers": answers(n)})
    for n in range(13):
        (run.ok if n < 12 else run.probe)(f"GET /enrolments/{ids[n % 7]}/grade")
    run.partner.reply("/flags", flags | {"weighted_grades": True})
    run.buggy(f"GET /enrolments/{ids[2]}/grade", status=500)


@suite.bug(
    "scale",
    symptom=[route("POST /courses/*/glossary"), DURATION],
    cause=[near("school_term", either("263", "526"), 240)],
)
def whole_dictionary_imported(run):
    slugs = [course(run, slug, n) for n, slug in enumerate(["botany", "geology", "astronomy"])]
    for n in range(13):
        words = [f"term-{n}-{place}" for place in range(2 + n * 3 % 5)]
        (run.ok if n < 12 else run.probe)(f"POST /courses/{slugs[n % 3]}/glossary", {"words": words})
    assert run.buggy("POST /courses/botany/glossary", {"words": [f"entry-{n}" for n in range(263)]})["added"] == 263


@suite.bug(
    "crash",
    symptom=["ZeroDivisionError"],
    cause=[re.compile(r"spread\W{1,6}0\b|\b(?:sat|marks)\W{1,8}73\W{1,6}73\b|\b0\W{1,4}73\W{1,4}0\W{1,4}73\b")],
)
def everyone_got_the_same_mark(run):
    for n in range(13):
        marks = [35 + (n * 7 + place * 17) % 60 for place in range(3 + n % 4)] + [0] * (n % 3)
        (run.ok if n < 12 else run.probe)("POST /grading/curve", {"marks": marks, "floor": 40 + n % 3 * 5})
    run.buggy("POST /grading/curve", {"marks": [0, 73, 0, 73], "floor": 45}, status=500)


@suite.bug(
    "regression",
    symptom=["404", "joinery"],
    cause=["Keep archived courses out of the catalogue", "visibility.py"],
    innocent=["Rename the top badge", "Add a contributing guide"],
)
def catalogue_filter_tightened(run):
    slugs = ["carving", "joinery", "turning", "upholstery", "gilding", "caning", "veneering"]
    for n, slug in enumerate(slugs):
        course(run, slug, n, state="waitlist" if n % 3 == 1 else "open")
    for n in range(13):
        (run.ok if n < 12 else run.probe)(f"GET /catalogue/{slugs[n % 7]}")
    run.commit("Add a contributing guide", "CONTRIBUTING.md", "", "Run `manage.py check` before you push.\n")
    run.commit(
        "Keep archived courses out of the catalogue",
        "school/visibility.py",
        'exclude(state="draft")',
        'filter(state="open")',
    )
    run.commit("Rename the top badge", "school/learning.py", '"gold"', '"platinum"')
    run.restart()
    run.buggy("GET /catalogue/joinery", status=404)


@suite.healthy
def ordinary_traffic(run):
    run.probe("POST /courses", {"slug": "calligraphy", "level": "beginner", "answer_sheet": SHEET})
    unit = {"title": "Strokes", "room": "E-120", "lessons": ["strokes-1", "strokes-2"]}
    module_id = run.probe("POST /courses/calligraphy/modules", unit)["id"]
    run.probe("POST /rooms/move", {"from": "E-120", "to": "E-122"})
    run.probe("GET /courses/calligraphy/timetable")
    run.probe("GET /lessons/strokes-2")
    run.probe("GET /lessons/no-such-lesson", status=404)
    mentor_id = run.probe("POST /mentors", {"desk": "ink-desk"})["id"]
    pk = run.probe("POST /courses/calligraphy/enrolments", {"learner": 968, "mentor": mentor_id})["id"]
    run.probe("POST /courses/calligraphy/enrolments", {"mentor": mentor_id}, status=400)
    run.probe(f"POST /enrolments/{pk}/extension", {"days": 7})
    run.probe("GET /courses/calligraphy/learners/968")
    run.probe(f"DELETE /modules/{module_id}")
    run.probe(f"DELETE /mentors/{mentor(run, 'spare-desk')}")
