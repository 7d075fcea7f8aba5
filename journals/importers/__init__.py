"""Importers for the logs of virtual tabletops, spreadsheets and notes. See `docs/importing.md`."""

from .base import ImportOptions
from .importing import ImportResult, ImportSummary, import_files, import_log
from .sources import FORMATS

__all__ = ["FORMATS", "ImportOptions", "ImportResult", "ImportSummary", "import_files", "import_log"]
