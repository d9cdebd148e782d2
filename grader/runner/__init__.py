"""What runs in a test process. It is laid out there as `_runner`, and must run on Python 3.8.

    entry, suites       start a task's suite
    events, reporting   tell the grader each outcome
    imports, forgiving  decide what is imported from where, and what a failed import costs
    rewriting, equality, decoys, tripwires      prove that tests can still fail
    command/            joins the test runner that a suite calls
    isolation/          keeps the candidate in a second process

Importing a module changes nothing, so that a parent process may do it once and then fork.
"""
