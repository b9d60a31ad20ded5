"""A benchmark of another package: count the dots. A metric of its own forgives a miss by one."""

import re
from dataclasses import dataclass

from lm_eval_tasks.benchmark import Ask, Benchmark, Posed
from lm_eval_tasks.catalog import Release
from lm_eval_tasks.dataset import DataSet
from lm_eval_tasks.metrics import ACC, Metric
from lm_eval_tasks.options import CommonOptions, Source
from lm_eval_tasks.sources.discovery import read_table
from lm_eval_tasks.sources.pictures import Pictures
from mathflow_models.prompt import Prompt


class CountingOptions(CommonOptions):
    counting_data: Source = "example/counting"


@dataclass(frozen=True)
class Dots:
    id: str
    picture: str
    count: str


class Counting(Benchmark):
    name = "counting"
    version = 1
    release = Release("Counting", "counting_data", sizes={"*": 4}, hub_id="example/counting")
    options_class = CountingOptions
    metrics = (ACC, Metric("far_off", "Far off", higher_is_better=False, binary=True))

    def wording(self):
        return {}

    def load(self):
        source = self.options.counting_data
        rows, folders = read_table(source, "counting_data", ["picture", "count"])
        data = DataSet(source, Pictures(folders, [row.get("picture") for row in rows]))
        data.read(rows, lambda row: Dots(*map(row.text, ("id", "picture", "count"))))
        return data

    def doc(self, problem):
        return vars(problem)

    def pose(self, problem, data):
        view = self.view(problem)
        images = [data.pictures.load(image) for image in view.images]
        prompt = Prompt((*images, view.text), "Give the number only.")
        return Posed(problem.id, view.item(images), [Ask(prompt)])

    def scores(self, record):
        said = re.findall(r"\d+", record.attempts[0].verdict.extracted or "")
        far = not said or abs(int(said[0]) - int(record.item.gold)) > 1
        return super().scores(record) | {"far_off": float(far)}
