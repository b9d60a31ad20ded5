"""Small data sets in each benchmark's layout. Every text and picture can be told from the rest."""

import io
import json

import openpyxl
import PIL.Image


def png(shade):
    buffer = io.BytesIO()
    PIL.Image.new("RGB", (32, 24), (shade, 0, 0)).save(buffer, "PNG")
    return buffer.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, bytes | str):
        content = json.dumps(content, ensure_ascii=False)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def workbook(lines, **other_sheets):
    book = openpyxl.Workbook()
    for name, rows in {"Sheet": lines, **other_sheets}.items():
        sheet = book[name] if name in book else book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def flowverse_record(n, **changes):
    """Problem n has the answer 42, four steps, and the shades 10n+1, 10n+5 and 10n+6."""
    texts = ("question", "fully_question", "DI", "IP", "EC1", "EC2", "only_question")
    return {
        "id": str(n),
        **{name: f"[{name} {n}]" for name in texts},
        "choices": ["None"],
        "question_type": "free_form",
        "answer": "42",
        "analyse": "None",
        "solution": ["STEP-a", "STEP-b", "STEP-c", "STEP-d so x = 42"],
        **{f"img_{kind}": f"images/{kind}/{n}.png" for kind in (1, 5, 6)},
    } | changes


def write_flowverse(folder, records=None):
    records = records or [flowverse_record(1)]
    for record in records:
        for kind in (1, 5, 6):
            write(folder / f"images/{kind}/{record['id']}.png", png(10 * int(record["id"]) + kind))
    write(folder / "final_2000.json", {record["id"]: record for record in records})
    return folder


def mathvision_record(n, **changes):
    return {
        "id": str(n),
        "question": f"How many? ({n})\n<image1>",
        "options": [],
        "answer": "42",
        "solution": None,
        "level": 2,
        "subject": "counting",
        "image": f"images/{n}.png",
    } | changes


def write_mathvision(folder, records):
    for record in records:
        write(folder / record["image"], png(int(record["id"])))
    write(folder / "testmini.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    return folder


MATHVERSE_SHADES = {
    "Text Dominant": ("1-4", 14),
    "Text Lite": ("1-4", 14),
    "Vision Intensive": ("1-4", 14),
    "Vision Dominant": ("5", 50),
    "Vision Only": ("6", 60),
}


def mathverse_record(version):
    """One problem, whose answer is B, 35°."""
    question = f"[{version}] Find x.\nChoices:\nA:20°\nB:35°\nC:55°\nD:70°"
    question = "" if version == "Vision Only" else question
    folder = MATHVERSE_SHADES.get(version)
    return {
        "sample_index": "1",
        "problem_index": "1",
        "problem_version": version,
        "question": question,
        "image": f"images_version_{folder[0]}/image_1.png" if folder else "",
        "question_type": "multi-choice",
        "answer": "B",
        "query_wo": f"BE BRIEF {question}".strip(),
        "query_cot": f"THINK FIRST {question}".strip(),
        "metadata": {"split": "testmini", "source": "x", "subject": "Plane", "subfield": "Angle"},
    }


def write_mathverse(folder):
    for name, shade in MATHVERSE_SHADES.values():
        write(folder / f"images/images_version_{name}/image_1.png", png(shade))
    write(folder / "testmini.json", list(map(mathverse_record, MATHVERSE_SHADES)))
    write(folder / "testmini_text_only.json", [mathverse_record("Text Only")])
    return folder


def vamps_image(shade):
    return {"content_type": "image/png", "ext": "png", "path": f"images/{shade}.png"}


def vamps_record(name, *, stem=None, pictures=(None,) * 4, **changes):
    """The answer is option 2. `stem` and `pictures` are shades."""
    options = [
        {"label": str(n), "text": f"{10 * n}", "image": shade and vamps_image(shade)}
        for n, shade in enumerate(pictures, 1)
    ]
    return {
        "id": name,
        "qnum": 1,
        "question_text": f"[{name}] Where does $y=x^2-4$ cross the axis?",
        "answer": "2",
        "original_image": stem and vamps_image(stem),
        "question_images": [],
        "visualization_images": [],
        "options": options,
    } | changes


def write_vamps(folder, records, splits=("Konkour_EN",)):
    for split in splits:
        for shade in range(1, 10):
            write(folder / split / f"images/{shade}.png", png(shade))
        write(folder / split / "data.json", records)
    return folder


def wemath_group(number, size=2, **changes):
    """Every answer is B, 20. A question says which it is, as in `[2steps_8-multi]`."""
    return [
        {
            "ID": f"{size}steps_{number}",
            "split": "testmini",
            "knowledge concept": "Angles;Areas" if part == "multi" else "Angles",
            "question": f"[{size}steps_{number}-{part}] How large?",
            "option": "A. 10;B. 20; C. No correct answer",
            "answer": "B",
            "image_path": f"{size}steps/image/{number}-{part}.png",
            "key": f"{size}steps_{part}",
            "question number": 100 * place + number,
            "knowledge concept description": "About angles.",
        }
        | changes
        for place, part in enumerate((*range(1, size + 1), "multi"))
    ]


def write_wemath(folder, *groups):
    """As the authors do, with all first steps before the second ones."""
    records = sorted((r for group in groups for r in group), key=lambda r: r["question number"])
    for record in records:
        write(folder / "data" / record["image_path"], png(record["question number"] % 251))
    write(folder / "data/testmini.json", records)
    return folder


def dynamath_record(seed, variant, **changes):
    """Seed 2 is a choice with the answer B, and the others have the answer 2.0944."""
    choice = seed == 2
    return {
        "question": f"[{seed}-{variant}] What is it?" + " choice: (A) yes (B) no" * choice,
        "answer": "B" if choice else "2.0944",
        "image": f"image/image{seed}.png",
        "answer_type": "multiple choice" if choice else "float",
        "subject": "algebra",
        "level": "high school",
    } | changes


def write_dynamath(folder, seeds=(1, 2)):
    """A picture's shade is 20 times its seed, plus its variant."""
    for variant in range(1, 11):
        for seed in seeds:
            write(folder / f"trial{variant}/image/image{seed}.png", png(20 * seed + variant))
        records = {str(seed): dynamath_record(seed, variant) for seed in seeds}
        write(folder / f"trial{variant}/dataset.json", records)
    return folder


def mathvista_record(n, **changes):
    about = {"language": "english", "task": "figures", "grade": "school"}
    return {
        "pid": str(n),
        "question": f"[{n}] How much?",
        "image": f"images/{n}.jpg",
        "choices": None,
        "unit": None,
        "precision": None,
        "answer": "42",
        "question_type": "multi_choice" if changes.get("choices") else "free_form",
        "answer_type": "integer",
        "metadata": about | {"skills": ["counting", f"skill {n}"]},
    } | changes


def write_mathvista(folder, records):
    for record in records:
        write(folder / "data" / record["image"], png(int(record["pid"]) % 256))
    write(folder / "data/testmini.json", {record["pid"]: record for record in records})
    queries = {r["pid"]: f"Hint: BE BRIEF\nQuestion: {r['question']}" for r in records}
    write(folder / "data/query.json", queries)
    return folder
