"""What a worker and its supervisor know of each other. It lives in shared memory."""

import ctypes
import mmap
import threading
import time

PULSE_SECONDS = 0.25


class Vitals(ctypes.Structure):
    _fields_ = (
        ("pulses", ctypes.c_uint64),
        # Its fit was told to stop, and has not.
        ("stuck", ctypes.c_bool),
        # Its job is not a small one.
        ("occupied", ctypes.c_bool),
        # It is occupied, and has seen a small job waiting.
        ("needs_help", ctypes.c_bool),
    )

    @classmethod
    def shared(cls) -> Vitals:
        """The same memory in this process and in all that it forks."""
        return cls.from_buffer(mmap.mmap(-1, ctypes.sizeof(cls)))

    def rest(self) -> None:
        self.stuck = self.occupied = self.needs_help = False

    def start_pulse(self) -> None:
        threading.Thread(target=self._keep_pulsing, name="pulse", daemon=True).start()

    def _keep_pulsing(self) -> None:
        while True:
            self.pulses += 1
            time.sleep(PULSE_SECONDS)
