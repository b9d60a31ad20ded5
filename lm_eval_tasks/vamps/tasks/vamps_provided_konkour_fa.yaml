include: _template_yaml
task: vamps_provided_konkour_fa
variant: {regime: provided, split: konkour_fa}
