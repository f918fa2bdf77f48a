"""The names that users give to things."""

from papilla.schema.errors import Refusal

MAX_NAME = 100


def check_name(name: str, thing: str) -> None:
    if not (0 < len(name) <= MAX_NAME and name.isprintable() and name == name.strip()):
        raise Refusal(
            f"Name the {thing} with 1 to {MAX_NAME} characters, and no space at either end."
        )
