"""Every stored format, with its version and its migrations, and the resumable working folder."""
