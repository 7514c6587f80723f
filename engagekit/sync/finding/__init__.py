"""From the paths that a user names to the recordings behind them, with nothing left unaccounted for.

``files`` walks the folders. ``claims`` lists the parts that each session should have and the files that may
hold them. ``parts`` counts copies once and picks each part's file, and ``studies`` sets the result against
the roster. ``sync.inputs.find_sessions`` is the way in.
"""
