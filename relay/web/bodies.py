"""The base types of request bodies."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

# A constraint also makes pydantic refuse text that is not valid Unicode.
LongText = Annotated[str, StringConstraints(min_length=0)]
ShortText = Annotated[str, StringConstraints(max_length=4000)]


class Body(BaseModel):
    """Strict, since "false" must never be taken for an approval."""

    model_config = ConfigDict(extra="forbid", strict=True)
