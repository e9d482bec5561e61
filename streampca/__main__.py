"""The `streampca` command: settings for the process, which must come before NumPy is imported."""

import gc
import os


def main() -> None:
    # Idle BLAS threads would spin for a tenth of a second on cores that the parser wants.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    from .cli.main import run

    run()


if __name__ == "__main__":
    main()
