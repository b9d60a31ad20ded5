include: _template_yaml
task: vamps_direct_konkour_fa
variant: {regime: direct, split: konkour_fa}
