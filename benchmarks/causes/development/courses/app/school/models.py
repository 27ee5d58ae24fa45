from django.db import models


class Course(models.Model):
    slug = models.SlugField(unique=True)
    level = models.CharField(max_length=20, default="beginner")
    state = models.CharField(max_length=20, default="open")
    answer_sheet = models.JSONField(default=list)


class Module(models.Model):
    course = models.ForeignKey(Course, models.CASCADE)
    title = models.CharField(max_length=100)


class Lesson(models.Model):
    module = models.ForeignKey(Module, models.CASCADE)
    slug = models.SlugField(unique=True)
    room = models.CharField(max_length=20)


class Mentor(models.Model):
    desk = models.CharField(max_length=40)


class Enrolment(models.Model):
    course = models.ForeignKey(Course, models.CASCADE)
    learner = models.IntegerField()
    mentor = models.ForeignKey(Mentor, models.SET_NULL, null=True)
    status = models.CharField(max_length=20, default="studying")
    extra_days = models.IntegerField(default=0)
    similarity = models.IntegerField(default=0)


class Question(models.Model):
    enrolment = models.ForeignKey(Enrolment, models.CASCADE)
    topic = models.CharField(max_length=100)
    queue = models.CharField(max_length=40)


class Attempt(models.Model):
    enrolment = models.ForeignKey(Enrolment, models.CASCADE)
    score = models.IntegerField()
    weight = models.IntegerField(default=0)


class Badge(models.Model):
    enrolment = models.ForeignKey(Enrolment, models.CASCADE)
    colour = models.CharField(max_length=20)


class Term(models.Model):
    course = models.ForeignKey(Course, models.CASCADE)
    word = models.CharField(max_length=100)
