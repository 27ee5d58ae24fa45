from django.urls import path

from . import catalogue, grading, learning

urlpatterns = [
    path("courses", catalogue.create_course),
    path("catalogue/<slug:slug>", catalogue.course_page),
    path("courses/<slug:slug>/modules", catalogue.add_module),
    path("courses/<slug:slug>/timetable", catalogue.timetable),
    path("courses/<slug:slug>/glossary", catalogue.import_glossary),
    path("courses/<slug:slug>/enrolments", learning.enrol),
    path("courses/<slug:slug>/learners/<int:learner>", learning.progress),
    path("modules/<int:pk>", catalogue.remove_module),
    path("lessons/<slug:slug>", catalogue.lesson_page),
    path("lessons/<slug:slug>/video", catalogue.lesson_video),
    path("rooms/move", catalogue.move_room),
    path("mentors", learning.add_mentor),
    path("mentors/<int:pk>", learning.remove_mentor),
    path("enrolments/<int:pk>/questions", learning.ask),
    path("enrolments/<int:pk>/extension", learning.extend),
    path("enrolments/<int:pk>/essay", learning.submit_essay),
    path("enrolments/<int:pk>/complete", learning.complete),
    path("enrolments/<int:pk>/attempts", grading.take_quiz),
    path("enrolments/<int:pk>/grade", grading.grade),
    path("grading/curve", grading.curve),
]
