"""What readers and writers share: a format, and options whose names ignore case."""

from typing import Any, Self

from lakebed.errors import InvalidInputError

TABLE_FORMATS = ("delta", "iceberg")


class Configurable:
    def __init__(self) -> None:
        self._format: str | None = None
        self._options: dict[str, Any] = {}

    def format(self, source: str) -> Self:
        self._format = source.lower()
        return self

    def option(self, key: str, value: Any) -> Self:
        self._options[key] = value
        return self

    def options(self, **options: Any) -> Self:
        self._options.update(options)
        return self

    def _known_options(self, *names: str) -> dict[str, Any]:
        """The options, spelled as in `names`. Spark ignores any other, which hides a typing mistake."""
        known = {name.lower(): name for name in names}
        for key in self._options:
            if key.lower() not in known:
                raise InvalidInputError(f"There is no option {key}. There are {', '.join(names)}.")
        return {known[key.lower()]: value for key, value in self._options.items() if value is not None}


def choice(name: str, value: object, *choices: str) -> str:
    text = str(value).lower()
    if text not in choices:
        raise InvalidInputError(f"{name} must be {' or '.join(choices)}, not {value}")
    return text


def flag(name: str, value: object) -> bool:
    return value is not None and choice(name, value, "true", "false") == "true"
