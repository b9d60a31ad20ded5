include: _template_yaml
task: mathverse_text_lite
variant: text_lite
