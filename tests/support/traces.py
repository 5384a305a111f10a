from sqlmodel import SQLModel


def files_holding(home, words):
    """The files under a home in which these words stand, in any letter case."""
    wanted = words.lower().encode()
    return [path.name for path in home.rglob("*") if path.is_file() and wanted in _read(path).lower()]


def _read(path):
    try:
        return path.read_bytes()
    except FileNotFoundError:  # an index file that was merged away meanwhile
        return b""


def rows_with(services, words):
    """The tables in which these words stand, whatever their case."""
    with services.database.engine.connect() as connection:
        return [
            table.name
            for table in SQLModel.metadata.sorted_tables
            for row in connection.execute(table.select())
            if words.lower() in str(row).lower()
        ]
