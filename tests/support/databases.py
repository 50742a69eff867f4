"""SQLite's view of a COLMAP database."""

import contextlib
import sqlite3

TABLES = ["cameras", "images", "keypoints", "descriptors", "matches", "two_view_geometries"]


def query(database, sql):
    with contextlib.closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(sql).fetchall()


def rows(database):
    assert query(database, "PRAGMA integrity_check") == [("ok",)]
    return {table: query(database, f"SELECT * FROM {table} ORDER BY 1") for table in TABLES}


def named_pairs(database, verified=False):
    """Each as a frozenset of two names."""
    names = dict(query(database, "SELECT image_id, name FROM images"))
    found = query(database, f"SELECT pair_id FROM two_view_geometries WHERE rows >= {int(verified)}")
    return {frozenset(names[image] for image in divmod(pair, 2147483647)) for (pair,) in found}
