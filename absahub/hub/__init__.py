"""The Hub client: fetching and committing files, whatever they hold."""
