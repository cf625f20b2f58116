"""`python -m aimtraj`."""

from aimtraj.cli import main

if __name__ == "__main__":
    main()
