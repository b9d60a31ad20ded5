"""Small annotated diagrams in FormalGeo's layout, and altered copies of pictures."""

import io
from random import Random

import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from tests.support.datasets import write

DRAWN = [
    "Equal(LengthOfLine(QP),2*sqrt(8))",
    "Equal(LengthOfLine(QP),2*sqrt(8))",
    "Equal(MeasureOfArc(KRP),3*x+4)",
    "Equal(Add(LengthOfLine(PR),LengthOfLine(QR)),17)",
    "IsTangentOfCircle(QP,K)",
    "Wobbly(PQR)",
]
ROW = {
    "problem_img": "7.png",
    "construction_cdl": ["Collinear(QRK)", "Cocircular(K,RP)"],
    "image_cdl": DRAWN,
    "text_cdl": [*DRAWN, "Equal(LengthOfLine(PQ),sqrt(32))", "IsCentreOfCircle(K,K)"],
    "goal_cdl": "Value(LengthOfArc(KRP))",
}


def diagram(n, label="35"):
    """A zigzag that is unlike that of any other `n`."""
    rng = Random(n)
    picture = PIL.Image.new("RGB", (320, 240), "white")
    pen = PIL.ImageDraw.Draw(picture)
    pen.line([(rng.randint(10, 310), rng.randint(60, 230)) for _ in range(6)], (0, 110, 190), 3)
    pen.text((140, 10), label, "black", PIL.ImageFont.load_default(32))
    return picture


def encoded(picture, kind="PNG"):
    buffer = io.BytesIO()
    picture.save(buffer, kind)
    return buffer.getvalue()


def write_formalgeo(folder, problems, **fields):
    """Each of `problems` is a picture, and the length that it gives for AB or None."""
    for n, (picture, length) in enumerate(problems):
        write(folder / f"diagrams/{n}.png", encoded(picture))
        drawn = [f"Equal(LengthOfLine(AB),{length})", "PerpendicularBetweenLine(AD,BD)"]
        problem = {
            "problem_img": f"{n}.png",
            "construction_cdl": ["Collinear(BDC)"],
            "text_cdl": ["Equal(LengthOfLine(CD),1000)"],
            "image_cdl": drawn if length else [],
            "goal_cdl": "Value(LengthOfLine(AC))",
        }
        write(folder / f"problems/{n}.json", problem | fields)
    return str(folder)
