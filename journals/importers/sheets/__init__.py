"""Readers for spreadsheets of rolls: CSV files and workbooks."""
