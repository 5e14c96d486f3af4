"""`absahub benchmark` as a script: train methods on corpora, and rank them."""

from absahub.cli import main

if __name__ == "__main__":
    main("benchmark")
