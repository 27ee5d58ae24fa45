"""Masks secrets and personal data in JSON-like values, and keeps what a debugger needs."""

from crumbs_redaction._errors import RedactionConfigError
from crumbs_redaction._redactor import Redactor

__all__ = ["RedactionConfigError", "Redactor"]
