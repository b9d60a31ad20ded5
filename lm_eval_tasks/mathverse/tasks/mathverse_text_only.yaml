include: _template_yaml
task: mathverse_text_only
variant: text_only
