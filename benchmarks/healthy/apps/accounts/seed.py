from django.contrib.auth.models import User

User.objects.create_superuser("admin", "admin@example.com", "correct horse battery")
