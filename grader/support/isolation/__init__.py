"""The parts of support.isolate.

Both processes run a Peer (peer.py), which sends messages (channel.py) made of copies (codec.py,
values.py, errors.py) and of handles on what stays behind (classes.py, handles.py). They differ in
what they let the other do: suite_side.py trusts nothing, and candidate_side.py everything.

Every run compiles these files afresh, so rare ones load late, and none imports typing.
"""
