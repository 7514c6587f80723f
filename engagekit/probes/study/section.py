"""The base of every table in the study file."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


class Section(BaseModel):
    """A field's docstring is its help in the template and in the designer.

    Every field has a default, so that a study with mistakes still yields a model whose other mistakes can be
    found. What must be filled in is decided by ``rules``.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _choices_in_any_case(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        choices = data.keys() & {"lsl", "order", "kind", "when", "device"}
        return data | {key: data[key].strip().lower() for key in choices if isinstance(data[key], str)}
