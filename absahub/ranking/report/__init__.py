"""From a ranking to tables, figures and pages."""
