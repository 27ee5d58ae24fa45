"""Why a file is not imported. The message of each error is the reason that the user sees."""

from crumbs_core.errors import CrumbsError


class Refused(CrumbsError):
    """The file is broken, too large or of a version that is not supported."""


class UnknownFormat(Refused):
    """No format recognises the file. In an archive, such files are counted instead of being listed."""


class NotForImport(CrumbsError):
    """The file is known, and holds nothing to import. In a folder it is passed over in silence."""
