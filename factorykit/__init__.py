"""The task kit around factory.py. Run `python -m factorykit --help`."""
