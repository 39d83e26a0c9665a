"""A strict stand-in for py-spinnaker2, written from the tutorials in aihpi/workshop-spinnaker2.

It fails where the SDK would silently clip, truncate or ignore, and its boards only simulate.
STAND_IN_LOG names a file that gets a line for each backend that is made, and STAND_IN_FAULT makes
a board's run "raise", "die" or "stall", or its cores "slow". STAND_IN_VERSION is the SDK's.
"""

import os

__version__ = os.environ.get("STAND_IN_VERSION", "0.8.0")
