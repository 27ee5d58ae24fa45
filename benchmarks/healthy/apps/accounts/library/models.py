from django.db import models


class Book(models.Model):
    title = models.CharField(max_length=80)
    pages = models.IntegerField()
    published = models.DateField(null=True, blank=True)
