"""Edit submissions as JSON, and save them for a leaderboard to read."""

from tests.support import datasets as made

TASK = "flowverse_text_plus"


def save(folder, **submissions):
    for name, submission in submissions.items():
        made.write(folder / f"{name}.json", submission)
    return str(folder)


def only(submission, task):
    return submission | {"groups": {}, "tasks": {task: submission["tasks"][task]}}


def put(submission, path, value):
    """`path` has dots; a function gets the old value, and None deletes."""
    *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
    for key in parents:
        submission = submission[key]
    if value is None:
        del submission[last]
    else:
        submission[last] = value(submission[last]) if callable(value) else value


TASK_PATH = f"tasks.{TASK}"
ITEMS_PATH = f"{TASK_PATH}.items"
CONDITIONS_PATH = f"{TASK_PATH}.conditions"
