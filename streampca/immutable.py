"""Classes whose fields never change, and whose objects are compared by identity."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type)


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def immutable(cls: Class) -> Class:
    """A dataclass that mypy holds to be frozen.

    One that is frozen at run time takes three times as long to define and to create. With a hundred of them, that
    is a tenth of the command line's start-up, and of a small fit.
    """
    cls.__doc__ = cls.__doc__ or cls.__name__  # or one is made from its signature, which is slow too
    dataclass(eq=False, repr=False)(cls)
    return cls
