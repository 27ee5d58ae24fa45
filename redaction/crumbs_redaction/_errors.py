"""The package's one error."""


class RedactionConfigError(ValueError):
    """A redaction setting cannot be used. The message names the setting and what to do."""
