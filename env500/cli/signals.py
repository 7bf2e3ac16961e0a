"""Making `kill` and a hang-up keep results and stop workers, as Ctrl-C does."""

import os
import signal

_OUTPUTS = (1, 2)


def stop_as_on_ctrl_c() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Windows has no hang-up, and `nohup` has asked for it to be ignored.
    if not hasattr(signal, "SIGHUP") or signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        return
    terminals = [output for output in _OUTPUTS if os.isatty(output)]

    def hang_up(*_: object) -> None:
        signal.signal(signal.SIGHUP, lambda *_: None)  # the shell and the system each send one
        for output in terminals:
            if not os.isatty(output):  # it has gone, and a failed print would stop the saving
                os.dup2(os.open(os.devnull, os.O_WRONLY), output)
        raise KeyboardInterrupt

    signal.signal(signal.SIGHUP, hang_up)
