"""What comes from outside: encoders, word vectors and parsers."""
