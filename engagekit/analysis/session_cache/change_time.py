"""When the disk last changed a file, which tells a restored copy from the file that it replaced.

A damaged recording and its sound copy in the backup have the same size and the same date of modification.
"""

import os
import sys

_FILE_BASIC_INFO = 0


def change_time(descriptor: int) -> int:
    """Only for comparing with itself. 0 on a disk that keeps none."""
    if sys.platform == "win32":  # there, st_ctime is when the file was created
        import ctypes
        import msvcrt

        info = (ctypes.c_int64 * 5)()  # FILE_BASIC_INFO: created, read, written, changed, and attributes
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
        ctypes.windll.kernel32.GetFileInformationByHandleEx(
            handle, _FILE_BASIC_INFO, info, ctypes.sizeof(info)
        )
        return int(info[3])
    return os.fstat(descriptor).st_ctime_ns
