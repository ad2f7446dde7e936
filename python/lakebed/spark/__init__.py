"""DuckDB's PySpark-style API, with Delta and Iceberg added. Import from here what you imported from `pyspark.sql`."""

import sys

from duckdb.experimental.spark.sql import DataFrame, Row, functions, types

from lakebed.spark.session import SparkSession

__all__ = ["DataFrame", "Row", "SparkSession", "functions", "types"]

# For `from lakebed.spark.functions import col`.
sys.modules.update({f"{__name__}.functions": functions, f"{__name__}.types": types})
