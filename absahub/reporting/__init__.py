"""The templates, the stylesheet and the chart style that every page shares."""
