import logging

from django.db import transaction
from django.shortcuts import get_object_or_404

from . import partners
from .api import endpoint
from .models import Badge, Course, Enrolment, Mentor, Question

logger = logging.getLogger(__name__)

BADGE_COLOURS = {"beginner": "bronze", "intermediate": "silver", "advanced": "gold"}


@endpoint("POST", "desk", status=201)
def add_mentor(request):
    return {"id": Mentor.objects.create(desk=request.data["desk"]).id}


@endpoint("DELETE")
def remove_mentor(request, pk):
    get_object_or_404(Mentor, pk=pk).delete()
    return {"id": pk}


@endpoint("POST", "learner", "mentor", status=201)
def enrol(request, slug):
    course = get_object_or_404(Course, slug=slug)
    enrolment = Enrolment.objects.create(
        course=course, learner=request.data["learner"], mentor_id=request.data["mentor"]
    )
    return {"id": enrolment.id}


@endpoint("GET")
def progress(request, slug, learner):
    course = get_object_or_404(Course, slug=slug)
    enrolment = get_object_or_404(Enrolment, course=course, learner=learner)
    return {"status": enrolment.status, "extra_days": enrolment.extra_days}


@endpoint("POST", "topic", status=201)
def ask(request, pk):
    enrolment = get_object_or_404(Enrolment, pk=pk)
    queue = enrolment.mentor.desk if enrolment.mentor else "unassigned"
    question = Question.objects.create(enrolment=enrolment, topic=request.data["topic"], queue=queue)
    return {"id": question.id, "queue": queue}


@endpoint("POST", "days")
def extend(request, pk):
    enrolment = get_object_or_404(Enrolment, pk=pk)
    enrolment.extra_days += request.data["days"]
    enrolment.save(update_fields=["extra_days"])
    return {"extra_days": enrolment.extra_days}


@endpoint("POST", "text")
def submit_essay(request, pk):
    enrolment = get_object_or_404(Enrolment, pk=pk)
    enrolment.similarity = partners.similarity(request.data["text"])
    enrolment.save()
    return {"similarity": enrolment.similarity, "extra_days": enrolment.extra_days}


@endpoint("POST")
def complete(request, pk):
    enrolment = get_object_or_404(Enrolment.objects.select_related("course"), pk=pk)
    try:
        with transaction.atomic():
            enrolment.status = "graduated"
            enrolment.save(update_fields=["status"])
            Badge.objects.create(enrolment=enrolment, colour=BADGE_COLOURS[enrolment.course.level])
    except Exception as error:
        logger.warning("No badge for enrolment %s: %r", pk, error)
    return {"id": pk, "status": enrolment.status}
