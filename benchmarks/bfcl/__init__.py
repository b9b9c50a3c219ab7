"""A sample of the Berkeley Function Calling Leaderboard (BFCL), run through the whole agent.

The data, the environments and the checkers are by the Gorilla team at UC Berkeley, under
Apache 2.0. They come from their `bfcl-eval` wheel, which is fetched on first use. Only ids that end
in 0 are used, so that the rest stay unseen for an independent check.
"""
