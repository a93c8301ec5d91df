"""Every error that the package raises on purpose."""


class LFEError(Exception):
    """The root of this package's errors.

    Examples
    --------
    >>> from lfe_plugins import LFEError, Recipe
    >>> try:
    ...     Recipe.load("absent.json")
    ... except LFEError as error:
    ...     print(error)
    Cannot read the recipe absent.json: No such file or directory.
    """


class InputError(LFEError, ValueError):
    """A table, label, file or argument has a value that cannot be used."""


class FormulaError(InputError):
    """A formula cannot be read. The message's last lines point at the place."""


class InputTypeError(LFEError, TypeError):
    """A table or argument is of a type that cannot be used."""


class RecipeError(LFEError, ValueError):
    """A saved recipe is damaged, or is from a newer release."""


class WeightsError(LFEError, ValueError):
    """Recommender weights are missing, damaged or made for something else."""


class InputWarning(UserWarning):
    """A table can be read, but is probably not what was meant."""
