"""What is known of the files that engagekit wrote: where they are, what they held, and whose data that was.

Write through ``core.register`` and read through ``core.ledger``. The evidence, from best to worst, is a
checksum in a folder's manifest or in a list, a mark inside the file, and a name in an export of version 0.1.
"""
