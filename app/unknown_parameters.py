"""Refusing parameters that an operation does not have. Ignored, a misspelt filter admits all."""

from collections.abc import Iterable, Iterator, Sequence

from fastapi.dependencies.models import Dependant
from pydantic import BaseModel

from pagehound.errors import BadInput

_LONGEST_QUOTED_NAME = 100


def known_parameters(operation: Dependant) -> tuple[list[str], list[str]]:
    """The names that its query and its form may have."""
    return list(_in_query(operation)), [field.alias for field in operation.body_params]


def _in_query(dependant: Dependant) -> Iterator[str]:
    for field in dependant.query_params:
        model = field.field_info.annotation
        is_model = isinstance(model, type) and issubclass(model, BaseModel)
        yield from getattr(model, "model_fields", ()) if is_model else [field.alias]
    for dependency in dependant.dependencies:
        yield from _in_query(dependency)


def refuse_unknown(names: Iterable[str], known: Sequence[str], what: str) -> None:
    for name in names:
        if name not in known:
            takes = ", ".join(f"`{one}`" for one in known) or "none"
            quoted = name[:_LONGEST_QUOTED_NAME]
            raise BadInput(f"There is no {what} `{quoted}` here. This operation takes {takes}.")
