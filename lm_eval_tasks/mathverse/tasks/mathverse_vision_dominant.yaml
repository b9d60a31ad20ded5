include: _template_yaml
task: mathverse_vision_dominant
variant: vision_dominant
