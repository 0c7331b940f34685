"""Streams that outlive the process.

directory            every stream, by name; those that cannot be opened are set apart
stream               one stream, as the event loop sees it
handle, saving       its jobs and its waking; when it is snapshotted
posts, waiting       events, as requests hand them over and in groups
intake               a group of posts becomes one commit
merging              summaries, as merges and as shards
retries              how both of those count once
writer, follower     a change is journalled, acknowledged, and then learned
records, journal     the changes, and the SQLite file that holds them
files, backup        snapshots; a copy of a whole data directory
ledger               a stream's incidents, and who has yet to hear of them
workers              the threads that all streams share
memory, residents    the service's memory budget, and which streams are awake within it

A stream is *awake* while its learner is in memory, and otherwise *resting*. A resting stream still takes events, since
they need only be journalled. It wakes, by replaying them, when a question or a snapshot needs the learner.
"""
