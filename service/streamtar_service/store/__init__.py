"""Streams that outlive the process.

A change is checked and journalled by the stream's `Writer`, acknowledged, and then learned by its `Follower`.
Each has one thread of its own, so changes keep their order and a busy stream holds up no other.
"""
