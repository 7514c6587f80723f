"""CSV files as people really save them, and as spreadsheets can safely open them."""

from engagekit.core.tables.reading import read_arrow, read_rows, read_table
from engagekit.core.tables.writing import as_text, check_table_name, write_table

__all__ = ["as_text", "check_table_name", "read_arrow", "read_rows", "read_table", "write_table"]
