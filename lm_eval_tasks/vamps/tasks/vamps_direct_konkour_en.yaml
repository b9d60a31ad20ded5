include: _template_yaml
task: vamps_direct_konkour_en
variant: {regime: direct, split: konkour_en}
