"""Reasons and descriptions that several problems share. A reason takes its step's result last."""

from functools import partial

from lm_eval_tasks.generated.language import Step, Text

CEVIAN = Text(
    "In △ABC, point D lies on BC and is joined to A.", "如图，在△ABC中，点D在BC上，连接AD。"
)

alternate_angles = partial(Step, "Alternate angles are equal", "两直线平行，内错角相等")
in_proportion = partial(Step, "Corresponding sides are in proportion", "相似三角形的对应边成比例")
by_distance = partial(Step, "The distance formula applies", "由两点间的距离公式")
area_by_legs = partial(
    Step, "The area is half the product of the legs", "直角三角形的面积是两直角边乘积的一半"
)
area_by_height = partial(
    Step, "The area is half of base times height", "三角形的面积是底与高乘积的一半"
)


def pythagoras(name: str, result: str) -> Step:
    return Step(f"The Pythagorean theorem holds in △{name}", f"在Rt△{name}中应用勾股定理", result)


def angle_sum(name: str, result: str) -> Step:
    return Step(f"The angles of △{name} add up to 180°", f"△{name}的内角和为180°", result)


def exterior(angle: str, name: str, result: str) -> Step:
    return Step(f"∠{angle} is an exterior angle of △{name}", f"∠{angle}是△{name}的外角", result)
