"""A captured log becomes a plain table: most of its lines have one shape, and each of those is a row."""
