"""The journal's database for many machines. Importing this needs the extra `postgres`."""

from gatepost.runs.postgres.database import PostgresDatabase

__all__ = ["PostgresDatabase"]
