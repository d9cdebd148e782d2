"""What runs inside a test process, beside the candidate: tripwires and each test's time limit.

The runner uses it for a plain suite, and `junit` copies it in for pytest, unittest and Node. It
goes by another name there, so imports are relative. Every run compiles it: keep it lean.
"""
