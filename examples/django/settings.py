"""A billing application whose refunds go through gatecheck."""

import os

INSTALLED_APPS = ["billing"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": os.environ.get("PGDATABASE", "billing"),
        # Only a superuser can create the extension, so the test database is a copy of one that has it.
        "TEST": {"TEMPLATE": "gatecheck_template"},
    }
}
