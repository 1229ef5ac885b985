"""The package's one error tree. Each error has a stable `code` and the HTTP status it maps to."""


class UprightError(Exception):
    """The message names the cause and the remedy."""

    code = "error"
    status = 500


class EmptyPhoto(UprightError):
    code = "empty_photo"
    status = 400


class DamagedPhoto(UprightError):
    code = "damaged_photo"
    status = 400


class TooManyBytes(UprightError):
    code = "too_many_bytes"
    status = 413


class TooManyPixels(UprightError):
    code = "too_many_pixels"
    status = 413


class TooMuchMemory(UprightError):
    """The work would not fit in the service's memory, however long it waited."""

    code = "too_much_memory"
    status = 413


class UnsupportedFormat(UprightError):
    code = "unsupported_format"
    status = 415


class BadOption(UprightError, ValueError):
    code = "bad_option"
    status = 422


class CannotCorrect(UprightError):
    code = "cannot_correct"
    status = 422


class BadModel(UprightError):
    code = "bad_model"


class BadSetting(UprightError):
    code = "bad_setting"


class BadUpload(UprightError):
    code = "bad_upload"
    status = 400


class Unauthorized(UprightError):
    code = "unauthorized"
    status = 401


class StalledUpload(UprightError):
    code = "stalled_upload"
    status = 408


class TooManyFiles(UprightError):
    code = "too_many_files"
    status = 413


class Busy(UprightError):
    code = "busy"
    status = 503


class ServiceError(UprightError):
    """The client got no answer, or one that is not the service's."""

    code = "service_error"
    status = 502


class FileRefused(UprightError):
    """The command left a file alone, since writing it could lose something."""

    code = "file_refused"
    status = 409


class Signed(CannotCorrect):
    """Nothing is wrong with the file, but a change would break its signature."""
