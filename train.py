"""`absahub train` as a script, for `accelerate launch train.py ...`."""

from absahub.cli import main

if __name__ == "__main__":
    main("train")
