"""The errors of `read`, `write` and `Table`. On a bare connection the same messages arrive in DuckDB's exceptions."""

import duckdb


class Error(duckdb.Error):
    """The base of Lakebed's errors. Except after a `CommitUnknownError`, the call has changed nothing."""


class InvalidInputError(Error, ValueError):
    """The request makes no sense as written."""


class UnsupportedError(Error):
    """The table or the request needs something that Lakebed or the format lacks."""


class NotFoundError(Error):
    """There is no such table, schema or branch."""


class AlreadyExistsError(Error):
    """The table, schema or branch is there already."""


class SchemaError(Error):
    """The data does not fit the table's columns."""


class ConstraintError(Error):
    """A row breaks NOT NULL, CHECK or another rule of the table."""


class VersionNotFoundError(Error):
    """The version or time cannot be read. The message names the range that can."""


class ConflictError(Error):
    """Another commit changed what this call read or wrote. Calling again is safe."""


class CommitUnknownError(Error):
    """The commit may have landed, or may still land. Look at the history before trying again, or use `app_id`."""


class CorruptTableError(Error):
    """A file of the table is damaged or missing."""


class StorageError(Error):
    """The store or the catalog failed or refused."""


_BY_KIND: dict[str, type[Error]] = {
    "invalid_input": InvalidInputError,
    "unsupported": UnsupportedError,
    "not_found": NotFoundError,
    "already_exists": AlreadyExistsError,
    "schema": SchemaError,
    "constraint": ConstraintError,
    "version_not_found": VersionNotFoundError,
    "conflict": ConflictError,
    "commit_unknown": CommitUnknownError,
    "corrupt": CorruptTableError,
    "storage": StorageError,
}

_BY_DUCKDB_CLASS: dict[type[duckdb.Error], type[Error]] = {
    duckdb.BinderException: InvalidInputError,
    duckdb.CatalogException: NotFoundError,
    duckdb.ConstraintException: ConstraintError,
    duckdb.ConversionException: SchemaError,
    duckdb.InvalidInputException: InvalidInputError,
    duckdb.IOException: StorageError,
    duckdb.NotImplementedException: UnsupportedError,
    duckdb.ParserException: InvalidInputError,
}


def _typed(error: duckdb.Error) -> Error:
    """Translates an error of a connection that has `errors_as_json` on."""
    import json

    text = str(error)
    try:
        fields = json.loads(text[text.index("{") :])
        message = fields["exception_message"]
    except (ValueError, KeyError):
        # It arose before any statement ran.
        fields, message = {}, text.partition("Error: ")[2] or text
    return (_BY_KIND.get(fields.get("lakebed", "")) or _BY_DUCKDB_CLASS.get(type(error), Error))(message)
