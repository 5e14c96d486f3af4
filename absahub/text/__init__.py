"""Words, sentences and opinions' tokens, all with offsets into the untouched text."""
