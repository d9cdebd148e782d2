"""The task kit around factory.py. These three names are its library; all else is private."""

from factorykit.library import decide, prepare, reward

__all__ = ["decide", "prepare", "reward"]
