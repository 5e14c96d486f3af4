"""The released path of `absahub.tables`."""

from absahub.tables import TABLE_SUFFIXES, Row, Table, open_table, open_text, spreadsheet_safe

__all__ = ["TABLE_SUFFIXES", "Row", "Table", "open_table", "open_text", "spreadsheet_safe"]
