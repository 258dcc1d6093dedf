"""The package's exceptions and warnings."""


class TwinlensError(Exception):
    """The message names the file or the model, the cause and the remedy."""


class ProgramNotFoundError(TwinlensError):
    """The `twinlens` program is not installed, or not where it is looked for."""


class ProgramKilledError(TwinlensError):
    """A signal stopped the program, so another run may succeed."""


class SaveError(TwinlensError):
    """A model or a sample could not be saved for the program."""


class TwinlensWarning(UserWarning):
    """Something that a reader of the report must know."""
