"""One trainer for every method of every task. `absahub` exports what is public here."""
