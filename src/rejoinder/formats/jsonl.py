from rejoinder.formats.json_files import parse_json as decode  # noqa: F401  # MOVED
