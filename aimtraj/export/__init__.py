"""Results as tables, and as files for spreadsheets and molecular viewers."""

from aimtraj.export.formats import write
from aimtraj.export.spreadsheet import write_csv
from aimtraj.export.tables import to_dataframe

__all__ = ["to_dataframe", "write", "write_csv"]
