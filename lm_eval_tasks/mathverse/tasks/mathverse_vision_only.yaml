include: _template_yaml
task: mathverse_vision_only
variant: vision_only
