import os

SECRET_KEY = "not-secret"
ALLOWED_HOSTS = ["127.0.0.1"]
INSTALLED_APPS = ["boxoffice"]
ROOT_URLCONF = "boxoffice.urls"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "boxoffice.db"}}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
}

PARTNER_URL = os.environ["PARTNER_URL"]
BOOKING_FEE_CENTS = 175
EXCHANGE_FEE_CENTS = {"matinee": 0, "evening": 250}
