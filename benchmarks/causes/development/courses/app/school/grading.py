from django.shortcuts import get_object_or_404

from . import partners
from .api import endpoint
from .models import Attempt, Enrolment


@endpoint("POST", "answers", status=201)
def take_quiz(request, pk):
    enrolment = get_object_or_404(Enrolment, pk=pk)
    sheet = enrolment.course.answer_sheet
    right = sum(given == wanted for given, wanted in zip(request.data["answers"], sheet, strict=False))
    attempt = Attempt.objects.create(enrolment=enrolment, score=round(100 * right / len(sheet)))
    return {"id": attempt.id, "score": attempt.score}


@endpoint("GET")
def grade(request, pk):
    attempts = list(get_object_or_404(Enrolment, pk=pk).attempt_set.all())
    if not attempts:
        return {"grade": None}
    if partners.enabled("weighted_grades"):
        return {"grade": sum(a.score * a.weight for a in attempts) // sum(a.weight for a in attempts)}
    return {"grade": sum(a.score for a in attempts) // len(attempts)}


def rescale(marks, floor):
    lowest = min(marks)
    spread = max(marks) - lowest
    return [round(floor + (100 - floor) * (mark - lowest) / spread) for mark in marks]


@endpoint("POST", "marks", "floor")
def curve(request):
    sat = [mark for mark in request.data["marks"] if mark > 0]
    return {"curved": rescale(sat, request.data["floor"])}
