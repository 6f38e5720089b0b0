"""The error that a user can fix."""


class FewlabelError(ValueError):
    """Bad input or a refused request. The message is one line that names the cause."""
