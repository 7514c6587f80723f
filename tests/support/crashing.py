"""A task for child processes that dies as native code does: with no exception."""

import os


def square_unless_two(number):
    if number == 2:
        os._exit(139)
    return {"square": number**2}
