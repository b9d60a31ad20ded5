include: _template_yaml
task: mathverse_text_dominant
variant: text_dominant
