"""One exception for each code of the C++ API. Each is also the built-in exception that you would expect."""


class Error(Exception):
    """Its message says what is wrong, where, and what to do."""


class InvalidArgumentError(Error, ValueError):
    """An option is out of range, or the call does not fit the store."""


class InvalidFilterError(Error, ValueError):
    """A filter does not parse, or names an unknown field or concept."""


class InvalidInputError(Error, ValueError):
    """A vector, an id, metadata or a file is malformed."""


class NotFoundError(Error, FileNotFoundError, LookupError):
    """No such store, item or file."""


class AlreadyExistsError(Error, FileExistsError):
    """A build would overwrite something."""


class ConflictError(Error, RuntimeError):
    """The store is not as the call assumed."""


class BusyError(Error, BlockingIOError):
    """Another writer holds the store."""


class CorruptionError(Error, OSError):
    """Stored bytes are damaged."""


class UnsupportedError(Error, ValueError):
    """A store or a checkpoint is of a kind that this version does not read."""


class IoError(Error, OSError):
    """The operating system refused, or a shard did not answer."""


class CancelledError(Error):
    """The progress function returned False."""


class DeviceError(Error, RuntimeError):
    """There is no usable GPU, it has too little memory, or it failed."""


BY_CODE = tuple(Error.__subclasses__())
