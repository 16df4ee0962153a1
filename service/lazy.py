"""Imports that are put off until their first use, because they are slow or optional.

Two threads that import one circle of modules from different ends can each be given a half-made
module, and the package then stays broken. So such imports are made under this lock.
"""

import threading

importing = threading.RLock()
