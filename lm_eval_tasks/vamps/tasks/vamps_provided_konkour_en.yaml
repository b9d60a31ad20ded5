include: _template_yaml
task: vamps_provided_konkour_en
variant: {regime: provided, split: konkour_en}
