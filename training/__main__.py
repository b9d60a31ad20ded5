"""`python -m training RECIPE` is `mathflow train RECIPE`, in the form that torchrun starts."""

import sys

from lm_eval_tasks.cli.application import main

if __name__ == "__main__":
    sys.argv.insert(1, "train")
    main()
