"""What runs in a program that a suite starts. Only a suite that uses helpers is given it.

startup.py begins each Python of a test command, and the rest serve one runner each.
"""
