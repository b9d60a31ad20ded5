"""Messages of a model that takes part in VAMPS."""

import json


def final(option):
    return "<<FINAL>>" + json.dumps({"steps_summary": "", "selected_option": option, "errors": []})


def tool(*formulas, name="desmos_plot", **arguments):
    expressions = [{"latex": formula} for formula in formulas]
    arguments = {"rationale": "look", "expressions": expressions} | arguments
    return "<<TOOL>>" + json.dumps({"name": name, "arguments": arguments})


def report(category, option="N/A"):
    return json.dumps({"rationale": "", "category": category, "selected_option": option})
