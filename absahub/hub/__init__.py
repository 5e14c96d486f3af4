"""Publishing to the Hub: the client, the cards, and what is pushed."""
