"""The errors that a user can fix."""


class FewlabelError(ValueError):
    """Bad input or a refused request. The message is one line that names the cause."""


class CertificateCostError(FewlabelError):
    """A change would cost the job its certificate, or a part of it, and the user has not agreed to that."""
