"""Keeping torch usable in a forked process.

A fork leaves torch's threads behind, and the child then waits for them for ever. With one
thread it never calls on them.
"""

import multiprocessing
import os

import torch


def use_one_thread_after_forks() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_use_one_thread)
    # A worker may be the first to import this package, after its parent has used torch.
    if multiprocessing.parent_process() and multiprocessing.get_start_method() == "fork":
        _use_one_thread()


def _use_one_thread() -> None:
    torch.set_num_threads(1)
