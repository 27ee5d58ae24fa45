from .models import Course


def listed_courses():
    return Course.objects.exclude(state="draft")
