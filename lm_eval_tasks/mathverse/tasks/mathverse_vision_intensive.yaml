include: _template_yaml
task: mathverse_vision_intensive
variant: vision_intensive
