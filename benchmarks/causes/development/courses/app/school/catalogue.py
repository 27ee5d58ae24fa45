from django.core.cache import cache
from django.shortcuts import get_object_or_404

from . import partners
from .api import endpoint
from .models import Course, Lesson, Module, Term
from .visibility import listed_courses

TIMETABLE_SECONDS = 900


@endpoint("POST", "slug", status=201)
def create_course(request):
    fields = {name: request.data[name] for name in ("slug", "level", "state", "answer_sheet") if name in request.data}
    return {"slug": Course.objects.create(**fields).slug}


@endpoint("GET")
def course_page(request, slug):
    course = get_object_or_404(listed_courses(), slug=slug)
    return {"slug": course.slug, "level": course.level, "state": course.state}


@endpoint("POST", "title", "room", "lessons", status=201)
def add_module(request, slug):
    module = Module.objects.create(course=get_object_or_404(Course, slug=slug), title=request.data["title"])
    for lesson in request.data["lessons"]:
        Lesson.objects.create(module=module, slug=lesson, room=request.data["room"])
    cache.delete(f"timetable:{slug}")
    return {"id": module.id}


@endpoint("DELETE")
def remove_module(request, pk):
    module = get_object_or_404(Module, pk=pk)
    cache.delete(f"timetable:{module.course.slug}")
    module.delete()
    return {"id": pk}


@endpoint("GET")
def lesson_page(request, slug):
    lesson = get_object_or_404(Lesson, slug=slug)
    return {"slug": lesson.slug, "room": lesson.room}


@endpoint("GET")
def lesson_video(request, slug):
    asset = partners.video(get_object_or_404(Lesson, slug=slug).slug)
    return {"stream": asset["playlist"], "seconds": asset["seconds"]}


@endpoint("GET")
def timetable(request, slug):
    def build():
        course = get_object_or_404(Course, slug=slug)
        lessons = Lesson.objects.filter(module__course=course)
        return [{"lesson": lesson.slug, "room": lesson.room} for lesson in lessons]

    return {"lessons": cache.get_or_set(f"timetable:{slug}", build, TIMETABLE_SECONDS)}


@endpoint("POST", "from", "to")
def move_room(request):
    return {"moved": Lesson.objects.filter(room=request.data["from"]).update(room=request.data["to"])}


@endpoint("POST", "words")
def import_glossary(request, slug):
    course = get_object_or_404(Course, slug=slug)
    added = 0
    for word in request.data["words"]:
        if not Term.objects.filter(course=course, word=word).exists():
            Term.objects.create(course=course, word=word)
            added += 1
    return {"added": added}
