"""A strict stand-in for py-spinnaker2 0.8, written from the vendor's public tutorials.

It fails where the SDK would silently clip, truncate or ignore, and its boards only simulate.
STAND_IN_LOG names a file that gets a line for each backend that is made, and STAND_IN_FAULT makes
a board's run "raise", "die" or "stall".
"""
