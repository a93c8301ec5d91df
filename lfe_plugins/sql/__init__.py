"""What the transformations' SQL forms are written with: one kind of query for each database."""

from __future__ import annotations

from lfe_plugins.sql.duckdb import DuckDBQuery
from lfe_plugins.sql.postgres import PostgresQuery
from lfe_plugins.sql.query import Query
from lfe_plugins.sql.spark import SparkQuery

DIALECTS: dict[str, type[Query]] = {
    query.dialect: query for query in (DuckDBQuery, PostgresQuery, SparkQuery)
}

__all__ = ["DIALECTS", "Query"]
