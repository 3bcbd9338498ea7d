"""`python -m crowd_lab` is the `crowd` command."""

from crowd_lab.cli import main

if __name__ == "__main__":
    main()
