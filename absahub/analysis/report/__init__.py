"""An analysis as a page, a workbook and pictures."""
