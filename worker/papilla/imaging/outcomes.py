"""The two ways in which a photograph ends without a result. The message is the stated reason."""

OK = "ok"  # the status of every other photograph


class NoResult(Exception):
    """A verdict on the photograph itself: trying again would give the same one."""

    status: str


class Unreadable(NoResult):
    """The file is not an image that can be decoded within the limits."""

    status = "failed"


class Declined(NoResult):
    """The image was decoded, but cannot be graded."""

    status = "declined"
