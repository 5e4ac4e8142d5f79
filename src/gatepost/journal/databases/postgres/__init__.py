"""The journal's database for many machines. Importing this needs the extra `postgres`."""

from gatepost.journal.databases.postgres.database import PostgresDatabase

__all__ = ["PostgresDatabase"]
